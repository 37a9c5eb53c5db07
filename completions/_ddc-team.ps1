
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'ddc-team' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'ddc-team'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'ddc-team' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('validate', 'validate', [CompletionResultType]::ParameterValue, 'Say which team the settings describe, or why they describe none')
            [CompletionResult]::new('gate', 'gate', [CompletionResultType]::ParameterValue, 'Decide between one worker and a team, from the JSON signals on stdin')
            [CompletionResult]::new('packet', 'packet', [CompletionResultType]::ParameterValue, 'Validate the packet on stdin')
            [CompletionResult]::new('handoff', 'handoff', [CompletionResultType]::ParameterValue, 'Inside a role''s run: file the packet on stdin')
            [CompletionResult]::new('mcp', 'mcp', [CompletionResultType]::ParameterValue, 'Inside a role''s run: serve that run''s tools over MCP on stdin and stdout')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Have a team do one round, and print it as a case for `ddc-judge run`')
            [CompletionResult]::new('roles', 'roles', [CompletionResultType]::ParameterValue, 'Show each role''s turn in a goal: its model, outcome, usage and packets')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'ddc-team;validate' {
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'Lay agents/NAME/agent.toml over config.toml')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-team;gate' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-team;packet' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--schema', '--schema', [CompletionResultType]::ParameterName, 'Print the JSON Schema of a packet as a member files it')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-team;handoff' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-team;mcp' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-team;run' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Read the goal from a TOML or JSON file, or from stdin with -')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'Read the goal from a TOML or JSON file, or from stdin with -')
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'An acceptance criterion; repeatable')
            [CompletionResult]::new('--criterion', '--criterion', [CompletionResultType]::ParameterName, 'An acceptance criterion; repeatable')
            [CompletionResult]::new('--check', '--check', [CompletionResultType]::ParameterName, 'A shell command that ddc runs and that must exit 0; repeatable')
            [CompletionResult]::new('--hidden-check', '--hidden-check', [CompletionResultType]::ParameterName, 'A check whose command and output no model is shown; repeatable')
            [CompletionResult]::new('--outcome', '--outcome', [CompletionResultType]::ParameterName, 'What must be delivered: text, json:SCHEMA or files:GLOBS')
            [CompletionResult]::new('--protect', '--protect', [CompletionResultType]::ParameterName, 'Files that must not change; repeatable')
            [CompletionResult]::new('--allow-edit', '--allow-edit', [CompletionResultType]::ParameterName, 'Tests that may change, even if the checks pass only because they did; repeatable')
            [CompletionResult]::new('--judge', '--judge', [CompletionResultType]::ParameterName, 'Who judges: RUNTIME[:MODEL], checks or external [default: the settings, else the worker''s model]')
            [CompletionResult]::new('--worker', '--worker', [CompletionResultType]::ParameterName, 'Who works, as RUNTIME[:MODEL] [default: the settings, else an installed agent CLI]')
            [CompletionResult]::new('--effort', '--effort', [CompletionResultType]::ParameterName, 'How hard the worker thinks: low, medium, high, xhigh or max')
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'Take settings and SOUL.md from agents/NAME in ddc''s home')
            [CompletionResult]::new('--max-rounds', '--max-rounds', [CompletionResultType]::ParameterName, 'Pause after this many rounds [default: 3, or 5 for a hard goal]')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'Pause after this long, such as 90s, 20m or 2h [default: 24h]')
            [CompletionResult]::new('--max-usd', '--max-usd', [CompletionResultType]::ParameterName, 'Start no model call once the goal has cost this many dollars')
            [CompletionResult]::new('--max-tokens', '--max-tokens', [CompletionResultType]::ParameterName, 'Start no model call once the goal has used this many tokens, cached ones included')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'Work in this folder [default: the current one]')
            [CompletionResult]::new('--dir', '--dir', [CompletionResultType]::ParameterName, 'Work in this folder [default: the current one]')
            [CompletionResult]::new('--after', '--after', [CompletionResultType]::ParameterName, 'Start only when this goal is done, and from its result; repeatable')
            [CompletionResult]::new('--tag', '--tag', [CompletionResultType]::ParameterName, 'A label to find the goal by, or grant:TOOL to grant a scoped tool at the kickoff; repeatable')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--no-sandbox', '--no-sandbox', [CompletionResultType]::ParameterName, 'Run workers, checks and judges without ddc''s confinement')
            [CompletionResult]::new('--plan-first', '--plan-first', [CompletionResultType]::ParameterName, 'Have a plan drafted, and wait for your approval before any work')
            [CompletionResult]::new('--team', '--team', [CompletionResultType]::ParameterName, 'Have the team of the settings do the work, whatever the gate would say of its size')
            [CompletionResult]::new('--worktree', '--worktree', [CompletionResultType]::ParameterName, 'Work in a copy of the folder, until `ddc-goal apply` brings the result home')
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'Commit the accepted change and nothing else; with --worktree, on a new branch ddc/ID')
            [CompletionResult]::new('--events', '--events', [CompletionResultType]::ParameterName, 'Print every event on stdout as a JSON line, ahead of the case')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-team;roles' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-team;help' {
            [CompletionResult]::new('validate', 'validate', [CompletionResultType]::ParameterValue, 'Say which team the settings describe, or why they describe none')
            [CompletionResult]::new('gate', 'gate', [CompletionResultType]::ParameterValue, 'Decide between one worker and a team, from the JSON signals on stdin')
            [CompletionResult]::new('packet', 'packet', [CompletionResultType]::ParameterValue, 'Validate the packet on stdin')
            [CompletionResult]::new('handoff', 'handoff', [CompletionResultType]::ParameterValue, 'Inside a role''s run: file the packet on stdin')
            [CompletionResult]::new('mcp', 'mcp', [CompletionResultType]::ParameterValue, 'Inside a role''s run: serve that run''s tools over MCP on stdin and stdout')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Have a team do one round, and print it as a case for `ddc-judge run`')
            [CompletionResult]::new('roles', 'roles', [CompletionResultType]::ParameterValue, 'Show each role''s turn in a goal: its model, outcome, usage and packets')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'ddc-team;help;validate' {
            break
        }
        'ddc-team;help;gate' {
            break
        }
        'ddc-team;help;packet' {
            break
        }
        'ddc-team;help;handoff' {
            break
        }
        'ddc-team;help;mcp' {
            break
        }
        'ddc-team;help;run' {
            break
        }
        'ddc-team;help;roles' {
            break
        }
        'ddc-team;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}

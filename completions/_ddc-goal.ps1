
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'ddc-goal' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'ddc-goal'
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
        'ddc-goal' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Create a goal and work on it; with no goal, work on those that wait')
            [CompletionResult]::new('add', 'add', [CompletionResultType]::ParameterValue, 'Create a goal for a later run')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List goals, oldest first')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Show a goal''s contract, rounds and verdict')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Show what the worker changed, as a unified diff')
            [CompletionResult]::new('case', 'case', [CompletionResultType]::ParameterValue, 'Print what the judge was shown, as JSON that `ddc-judge run` reads')
            [CompletionResult]::new('restore', 'restore', [CompletionResultType]::ParameterValue, 'Put the workspace back as it was; this can itself be undone')
            [CompletionResult]::new('apply', 'apply', [CompletionResultType]::ParameterValue, 'Merge a worktree''s result into the folder that it was copied from')
            [CompletionResult]::new('resume', 'resume', [CompletionResultType]::ParameterValue, 'Carry on with a goal that is paused or waiting')
            [CompletionResult]::new('retry', 'retry', [CompletionResultType]::ParameterValue, 'Put a paused goal back in the queue')
            [CompletionResult]::new('approve', 'approve', [CompletionResultType]::ParameterValue, 'Say yes to what a goal waits for: its start, its plan, a tool, or changes to its tests')
            [CompletionResult]::new('deny', 'deny', [CompletionResultType]::ParameterValue, 'Say no to it')
            [CompletionResult]::new('done', 'done', [CompletionResultType]::ParameterValue, 'Accept a paused goal on your own authority')
            [CompletionResult]::new('cancel', 'cancel', [CompletionResultType]::ParameterValue, 'Give up a paused or waiting goal; its files stay as they are')
            [CompletionResult]::new('takeover', 'takeover', [CompletionResultType]::ParameterValue, 'Mark a paused goal as yours to finish')
            [CompletionResult]::new('steer', 'steer', [CompletionResultType]::ParameterValue, 'Give the worker a direction for its next turn; the judge never sees it')
            [CompletionResult]::new('stop', 'stop', [CompletionResultType]::ParameterValue, 'Cancel a goal for good, once the worker''s turn is over')
            [CompletionResult]::new('note', 'note', [CompletionResultType]::ParameterValue, 'Put a note for people on a goal''s record')
            [CompletionResult]::new('preview', 'preview', [CompletionResultType]::ParameterValue, 'Have a model guess what carrying on with a paused goal would mean')
            [CompletionResult]::new('mcp', 'mcp', [CompletionResultType]::ParameterValue, 'Inside a worker''s run: serve that run''s tools over MCP on stdin and stdout')
            [CompletionResult]::new('init', 'init', [CompletionResultType]::ParameterValue, 'Write a commented config.toml')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Check the settings, the store and every runtime')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'ddc-goal;run' {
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
            [CompletionResult]::new('--events', '--events', [CompletionResultType]::ParameterName, 'Print every event on stdout as a JSON line')
            [CompletionResult]::new('--watch', '--watch', [CompletionResultType]::ParameterName, 'With no goal: stay, and work on new goals as they are added')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;add' {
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
            [CompletionResult]::new('--events', '--events', [CompletionResultType]::ParameterName, 'Print every event on stdout as a JSON line')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;list' {
            [CompletionResult]::new('--status', '--status', [CompletionResultType]::ParameterName, 'Only goals with this status; repeatable')
            [CompletionResult]::new('--tag', '--tag', [CompletionResultType]::ParameterName, 'Only goals with this tag')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;show' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;diff' {
            [CompletionResult]::new('--round', '--round', [CompletionResultType]::ParameterName, 'Only this round: a number, or best')
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'Only this round: a number, or best')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'Compare with the end of this round: a number, best or start')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;case' {
            [CompletionResult]::new('--round', '--round', [CompletionResultType]::ParameterName, 'A number, or best [default: the latest]')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;restore' {
            [CompletionResult]::new('--round', '--round', [CompletionResultType]::ParameterName, 'The round to go back to the end of: a number, best or start')
            [CompletionResult]::new('--undo', '--undo', [CompletionResultType]::ParameterName, 'Undo the goal''s latest restore, or the one with this number')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;apply' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'Also commit the accepted change, and nothing else')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;resume' {
            [CompletionResult]::new('--max-usd', '--max-usd', [CompletionResultType]::ParameterName, 'Start no model call once the goal has cost this many dollars')
            [CompletionResult]::new('--max-tokens', '--max-tokens', [CompletionResultType]::ParameterName, 'Start no model call once the goal has used this many tokens, cached ones included')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--no-sandbox', '--no-sandbox', [CompletionResultType]::ParameterName, 'Go without ddc''s confinement this time')
            [CompletionResult]::new('--events', '--events', [CompletionResultType]::ParameterName, 'Print every event on stdout as a JSON line')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;retry' {
            [CompletionResult]::new('--max-usd', '--max-usd', [CompletionResultType]::ParameterName, 'Start no model call once the goal has cost this many dollars')
            [CompletionResult]::new('--max-tokens', '--max-tokens', [CompletionResultType]::ParameterName, 'Start no model call once the goal has used this many tokens, cached ones included')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;approve' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;deny' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;done' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;cancel' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;takeover' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;steer' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;stop' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--now', '--now', [CompletionResultType]::ParameterName, 'End the worker''s turn at once')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;note' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;preview' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;mcp' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;init' {
            [CompletionResult]::new('--worker', '--worker', [CompletionResultType]::ParameterName, 'Who works [default: an installed agent CLI]')
            [CompletionResult]::new('--judge', '--judge', [CompletionResultType]::ParameterName, 'Who judges [default: the worker; at a terminal, another installed CLI is offered]')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Replace the existing file, and keep it under another name')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;doctor' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-goal;help' {
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Create a goal and work on it; with no goal, work on those that wait')
            [CompletionResult]::new('add', 'add', [CompletionResultType]::ParameterValue, 'Create a goal for a later run')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List goals, oldest first')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Show a goal''s contract, rounds and verdict')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Show what the worker changed, as a unified diff')
            [CompletionResult]::new('case', 'case', [CompletionResultType]::ParameterValue, 'Print what the judge was shown, as JSON that `ddc-judge run` reads')
            [CompletionResult]::new('restore', 'restore', [CompletionResultType]::ParameterValue, 'Put the workspace back as it was; this can itself be undone')
            [CompletionResult]::new('apply', 'apply', [CompletionResultType]::ParameterValue, 'Merge a worktree''s result into the folder that it was copied from')
            [CompletionResult]::new('resume', 'resume', [CompletionResultType]::ParameterValue, 'Carry on with a goal that is paused or waiting')
            [CompletionResult]::new('retry', 'retry', [CompletionResultType]::ParameterValue, 'Put a paused goal back in the queue')
            [CompletionResult]::new('approve', 'approve', [CompletionResultType]::ParameterValue, 'Say yes to what a goal waits for: its start, its plan, a tool, or changes to its tests')
            [CompletionResult]::new('deny', 'deny', [CompletionResultType]::ParameterValue, 'Say no to it')
            [CompletionResult]::new('done', 'done', [CompletionResultType]::ParameterValue, 'Accept a paused goal on your own authority')
            [CompletionResult]::new('cancel', 'cancel', [CompletionResultType]::ParameterValue, 'Give up a paused or waiting goal; its files stay as they are')
            [CompletionResult]::new('takeover', 'takeover', [CompletionResultType]::ParameterValue, 'Mark a paused goal as yours to finish')
            [CompletionResult]::new('steer', 'steer', [CompletionResultType]::ParameterValue, 'Give the worker a direction for its next turn; the judge never sees it')
            [CompletionResult]::new('stop', 'stop', [CompletionResultType]::ParameterValue, 'Cancel a goal for good, once the worker''s turn is over')
            [CompletionResult]::new('note', 'note', [CompletionResultType]::ParameterValue, 'Put a note for people on a goal''s record')
            [CompletionResult]::new('preview', 'preview', [CompletionResultType]::ParameterValue, 'Have a model guess what carrying on with a paused goal would mean')
            [CompletionResult]::new('mcp', 'mcp', [CompletionResultType]::ParameterValue, 'Inside a worker''s run: serve that run''s tools over MCP on stdin and stdout')
            [CompletionResult]::new('init', 'init', [CompletionResultType]::ParameterValue, 'Write a commented config.toml')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Check the settings, the store and every runtime')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'ddc-goal;help;run' {
            break
        }
        'ddc-goal;help;add' {
            break
        }
        'ddc-goal;help;list' {
            break
        }
        'ddc-goal;help;show' {
            break
        }
        'ddc-goal;help;diff' {
            break
        }
        'ddc-goal;help;case' {
            break
        }
        'ddc-goal;help;restore' {
            break
        }
        'ddc-goal;help;apply' {
            break
        }
        'ddc-goal;help;resume' {
            break
        }
        'ddc-goal;help;retry' {
            break
        }
        'ddc-goal;help;approve' {
            break
        }
        'ddc-goal;help;deny' {
            break
        }
        'ddc-goal;help;done' {
            break
        }
        'ddc-goal;help;cancel' {
            break
        }
        'ddc-goal;help;takeover' {
            break
        }
        'ddc-goal;help;steer' {
            break
        }
        'ddc-goal;help;stop' {
            break
        }
        'ddc-goal;help;note' {
            break
        }
        'ddc-goal;help;preview' {
            break
        }
        'ddc-goal;help;mcp' {
            break
        }
        'ddc-goal;help;init' {
            break
        }
        'ddc-goal;help;doctor' {
            break
        }
        'ddc-goal;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}

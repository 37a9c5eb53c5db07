
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'ddc-eval' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'ddc-eval'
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
        'ddc-eval' {
            [CompletionResult]::new('--filter', '--filter', [CompletionResultType]::ParameterName, 'Only cases whose name holds this text')
            [CompletionResult]::new('--case', '--case', [CompletionResultType]::ParameterName, 'Only cases with these ids; repeatable')
            [CompletionResult]::new('--exclude-dir', '--exclude-dir', [CompletionResultType]::ParameterName, 'Leave out folders of this name; repeatable')
            [CompletionResult]::new('--runtime', '--runtime', [CompletionResultType]::ParameterName, 'Run every case on this runtime')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'Run every case on this model')
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'Run every case with the settings and SOUL.md of agents/NAME')
            [CompletionResult]::new('--repeats', '--repeats', [CompletionResultType]::ParameterName, 'Run each case this many times')
            [CompletionResult]::new('--judge', '--judge', [CompletionResultType]::ParameterName, 'Who scores rubrics [default: the settings'' judge, else the case''s model]')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Runs at a time')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Runs at a time')
            [CompletionResult]::new('--baseline', '--baseline', [CompletionResultType]::ParameterName, 'Compare, case by case, with this earlier report')
            [CompletionResult]::new('--junit', '--junit', [CompletionResultType]::ParameterName, 'Write a JUnit report')
            [CompletionResult]::new('--cluster-by', '--cluster-by', [CompletionResultType]::ParameterName, 'What makes cases alike')
            [CompletionResult]::new('--mde', '--mde', [CompletionResultType]::ParameterName, 'The smallest difference in score that matters, from 0 to 1')
            [CompletionResult]::new('--seed', '--seed', [CompletionResultType]::ParameterName, 'Sets the order in which models take the cases')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Write the JSON report; a matrix also writes role_model_matrix.toml beside it')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write the report as one self-contained page')
            [CompletionResult]::new('--roles', '--roles', [CompletionResultType]::ParameterName, 'executor, verifier, or both [default: executor]')
            [CompletionResult]::new('--models', '--models', [CompletionResultType]::ParameterName, 'The candidates, as RUNTIME:MODEL')
            [CompletionResult]::new('--weak', '--weak', [CompletionResultType]::ParameterName, 'With --strong, find the role in which the stronger model gains most; both run every case')
            [CompletionResult]::new('--strong', '--strong', [CompletionResultType]::ParameterName, 'See --weak')
            [CompletionResult]::new('--domain', '--domain', [CompletionResultType]::ParameterName, 'A further suite, which gets cells of its own; repeatable')
            [CompletionResult]::new('--budget-usd', '--budget-usd', [CompletionResultType]::ParameterName, 'Start no run that might take the cost past this many dollars')
            [CompletionResult]::new('--max-cases', '--max-cases', [CompletionResultType]::ParameterName, 'Use only this many cases, chosen by the seed')
            [CompletionResult]::new('--temperature', '--temperature', [CompletionResultType]::ParameterName, 'Refused below 1; no runtime is given it')
            [CompletionResult]::new('--planner-weak', '--planner-weak', [CompletionResultType]::ParameterName, 'The weaker planner')
            [CompletionResult]::new('--planner-strong', '--planner-strong', [CompletionResultType]::ParameterName, 'The stronger planner')
            [CompletionResult]::new('--executor-weak', '--executor-weak', [CompletionResultType]::ParameterName, 'The weaker executor')
            [CompletionResult]::new('--executor-strong', '--executor-strong', [CompletionResultType]::ParameterName, 'The stronger executor')
            [CompletionResult]::new('--verifier-model', '--verifier-model', [CompletionResultType]::ParameterName, 'The verifier of every arm, whose verdict is the score')
            [CompletionResult]::new('--team-effort', '--team-effort', [CompletionResultType]::ParameterName, 'The effort of every role')
            [CompletionResult]::new('--team-fanout', '--team-fanout', [CompletionResultType]::ParameterName, 'Executors at a time [default: 1]')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--replay', '--replay', [CompletionResultType]::ParameterName, 'Grade the recorded transcripts, and call no agent')
            [CompletionResult]::new('--record', '--record', [CompletionResultType]::ParameterName, 'Save each run''s transcript beside its case')
            [CompletionResult]::new('--no-judge', '--no-judge', [CompletionResultType]::ParameterName, 'Score no rubric')
            [CompletionResult]::new('--resume', '--resume', [CompletionResultType]::ParameterName, 'Keep the results of the last run, and make only the runs that it lacks')
            [CompletionResult]::new('--rerun-failed', '--rerun-failed', [CompletionResultType]::ParameterName, 'Keep only the cases that passed last time, and run the rest')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Say what would be run and what it might cost, and stop')
            [CompletionResult]::new('--no-sandbox', '--no-sandbox', [CompletionResultType]::ParameterName, 'Run agents and checks without ddc''s confinement')
            [CompletionResult]::new('--fail-on-regression', '--fail-on-regression', [CompletionResultType]::ParameterName, 'Exit 1 only if the suite is significantly worse than the baseline, and not for any failed case')
            [CompletionResult]::new('--paired-seeds', '--paired-seeds', [CompletionResultType]::ParameterName, 'Noted in the report; no runtime takes a seed')
            [CompletionResult]::new('--matrix', '--matrix', [CompletionResultType]::ParameterName, 'Measure which model suits which role')
            [CompletionResult]::new('--exhaustive', '--exhaustive', [CompletionResultType]::ParameterName, 'Run every case on every model, with no early stop')
            [CompletionResult]::new('--team-2x2', '--team-2x2', [CompletionResultType]::ParameterName, 'Run whole team rounds, with a weak and a strong planner and executor')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('stats', 'stats', [CompletionResultType]::ParameterValue, 'Give the same statistics for any harness''s results')
            [CompletionResult]::new('experience', 'experience', [CompletionResultType]::ParameterValue, 'Show how each model has lately done in each role of real teams')
            [CompletionResult]::new('mcp', 'mcp', [CompletionResultType]::ParameterValue, 'Inside an agent''s run: serve that run''s tools over MCP on stdin and stdout')
            break
        }
        'ddc-eval;stats' {
            [CompletionResult]::new('--mde', '--mde', [CompletionResultType]::ParameterName, 'The smallest difference in score that matters, from 0 to 1')
            [CompletionResult]::new('--seed', '--seed', [CompletionResultType]::ParameterName, 'Sets the order in which models take the cases')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Write the JSON report; a matrix also writes role_model_matrix.toml beside it')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write the report as one self-contained page')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-eval;experience' {
            [CompletionResult]::new('--mde', '--mde', [CompletionResultType]::ParameterName, 'The smallest difference in score that matters, from 0 to 1')
            [CompletionResult]::new('--seed', '--seed', [CompletionResultType]::ParameterName, 'Sets the order in which models take the cases')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Write the JSON report; a matrix also writes role_model_matrix.toml beside it')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write the report as one self-contained page')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-eval;mcp' {
            [CompletionResult]::new('--mde', '--mde', [CompletionResultType]::ParameterName, 'The smallest difference in score that matters, from 0 to 1')
            [CompletionResult]::new('--seed', '--seed', [CompletionResultType]::ParameterName, 'Sets the order in which models take the cases')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Write the JSON report; a matrix also writes role_model_matrix.toml beside it')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write the report as one self-contained page')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}

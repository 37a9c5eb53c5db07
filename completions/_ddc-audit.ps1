
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'ddc-audit' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'ddc-audit'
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
        'ddc-audit' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('log', 'log', [CompletionResultType]::ParameterValue, 'Show events, oldest first')
            [CompletionResult]::new('verify', 'verify', [CompletionResultType]::ParameterValue, 'Check the store, or a bundle with no store at hand')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Print a signed bundle of the record')
            [CompletionResult]::new('key', 'key', [CompletionResultType]::ParameterValue, 'Print the public key that signs this home''s bundles')
            [CompletionResult]::new('append', 'append', [CompletionResultType]::ParameterValue, 'Record the JSON objects on stdin, one a line, as events of the kind `external`')
            [CompletionResult]::new('cost', 'cost', [CompletionResultType]::ParameterValue, 'Sum up what was spent')
            [CompletionResult]::new('changes', 'changes', [CompletionResultType]::ParameterValue, 'Show every file that a goal changed and every command that it ran')
            [CompletionResult]::new('calibration', 'calibration', [CompletionResultType]::ParameterValue, 'Score the gate and the forecasts against outcomes, and the judge against people')
            [CompletionResult]::new('metrics', 'metrics', [CompletionResultType]::ParameterValue, 'Print counters in Prometheus''s text format')
            [CompletionResult]::new('report', 'report', [CompletionResultType]::ParameterValue, 'Tell a goal''s story, for a reviewer or a pull request')
            [CompletionResult]::new('prune', 'prune', [CompletionResultType]::ParameterValue, 'Delete the snapshots and transcripts of old goals that have ended; the record still verifies')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'ddc-audit;log' {
            [CompletionResult]::new('--goal', '--goal', [CompletionResultType]::ParameterName, 'For this goal alone')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'From this time on: 2h, 3d, today, 2027-01-31, or a date and time')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only events of this kind; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Only the latest N')
            [CompletionResult]::new('--last', '--last', [CompletionResultType]::ParameterName, 'Only the latest N')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Show bookkeeping too, as --json and --kind always do')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Stay, and show new events as they come')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'Stay, and show new events as they come')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;verify' {
            [CompletionResult]::new('--head', '--head', [CompletionResultType]::ParameterName, 'A hash that you noted: a bundle must end with it, and the store must hold it')
            [CompletionResult]::new('--key', '--key', [CompletionResultType]::ParameterName, 'The public key that must have signed it, in hex or as a file')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;export' {
            [CompletionResult]::new('--goal', '--goal', [CompletionResultType]::ParameterName, 'For this goal alone')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;key' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;append' {
            [CompletionResult]::new('--goal', '--goal', [CompletionResultType]::ParameterName, 'For this goal alone')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;cost' {
            [CompletionResult]::new('--by', '--by', [CompletionResultType]::ParameterName, 'What to group by; several with commas')
            [CompletionResult]::new('--goal', '--goal', [CompletionResultType]::ParameterName, 'For this goal alone')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'From this time on: 2h, 3d, today, 2027-01-31, or a date and time')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'ddc-audit;changes' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;calibration' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;metrics' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;report' {
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Write one self-contained page; - for stdout')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;prune' {
            [CompletionResult]::new('--older-than', '--older-than', [CompletionResultType]::ParameterName, 'Such as 30d, or a date')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Say what would go, and delete nothing')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-audit;help' {
            [CompletionResult]::new('log', 'log', [CompletionResultType]::ParameterValue, 'Show events, oldest first')
            [CompletionResult]::new('verify', 'verify', [CompletionResultType]::ParameterValue, 'Check the store, or a bundle with no store at hand')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Print a signed bundle of the record')
            [CompletionResult]::new('key', 'key', [CompletionResultType]::ParameterValue, 'Print the public key that signs this home''s bundles')
            [CompletionResult]::new('append', 'append', [CompletionResultType]::ParameterValue, 'Record the JSON objects on stdin, one a line, as events of the kind `external`')
            [CompletionResult]::new('cost', 'cost', [CompletionResultType]::ParameterValue, 'Sum up what was spent')
            [CompletionResult]::new('changes', 'changes', [CompletionResultType]::ParameterValue, 'Show every file that a goal changed and every command that it ran')
            [CompletionResult]::new('calibration', 'calibration', [CompletionResultType]::ParameterValue, 'Score the gate and the forecasts against outcomes, and the judge against people')
            [CompletionResult]::new('metrics', 'metrics', [CompletionResultType]::ParameterValue, 'Print counters in Prometheus''s text format')
            [CompletionResult]::new('report', 'report', [CompletionResultType]::ParameterValue, 'Tell a goal''s story, for a reviewer or a pull request')
            [CompletionResult]::new('prune', 'prune', [CompletionResultType]::ParameterValue, 'Delete the snapshots and transcripts of old goals that have ended; the record still verifies')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'ddc-audit;help;log' {
            break
        }
        'ddc-audit;help;verify' {
            break
        }
        'ddc-audit;help;export' {
            break
        }
        'ddc-audit;help;key' {
            break
        }
        'ddc-audit;help;append' {
            break
        }
        'ddc-audit;help;cost' {
            break
        }
        'ddc-audit;help;changes' {
            break
        }
        'ddc-audit;help;calibration' {
            break
        }
        'ddc-audit;help;metrics' {
            break
        }
        'ddc-audit;help;report' {
            break
        }
        'ddc-audit;help;prune' {
            break
        }
        'ddc-audit;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}


using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'ddc-judge' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'ddc-judge'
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
        'ddc-judge' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Judge the cases on stdin, or with --goal the work in a repository')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'ddc-judge;run' {
            [CompletionResult]::new('--goal', '--goal', [CompletionResultType]::ParameterName, 'What the work was meant to do; stdin is then not read')
            [CompletionResult]::new('--result', '--result', [CompletionResultType]::ParameterName, 'What its author says about it')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'Judge all that changed since the branch left this commit, committed or not [default with --goal: HEAD]')
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'An acceptance criterion; repeatable')
            [CompletionResult]::new('--criterion', '--criterion', [CompletionResultType]::ParameterName, 'An acceptance criterion; repeatable')
            [CompletionResult]::new('--check', '--check', [CompletionResultType]::ParameterName, 'A shell command that ddc runs and that must exit 0; repeatable')
            [CompletionResult]::new('--hidden-check', '--hidden-check', [CompletionResultType]::ParameterName, 'A check whose command and output no model is shown; repeatable')
            [CompletionResult]::new('--outcome', '--outcome', [CompletionResultType]::ParameterName, 'What must be delivered: text, json:SCHEMA or files:GLOBS')
            [CompletionResult]::new('--protect', '--protect', [CompletionResultType]::ParameterName, 'Files that must not change; repeatable')
            [CompletionResult]::new('--allow-edit', '--allow-edit', [CompletionResultType]::ParameterName, 'Tests that may change, even if the checks pass only because they did; repeatable')
            [CompletionResult]::new('--judge', '--judge', [CompletionResultType]::ParameterName, 'Who judges: RUNTIME[:MODEL], checks or external [default: the settings, else the worker''s model]')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'Where the work is [default: the current folder]')
            [CompletionResult]::new('--dir', '--dir', [CompletionResultType]::ParameterName, 'Where the work is [default: the current folder]')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]')
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read this file in place of config.toml')
            [CompletionResult]::new('--no-sandbox', '--no-sandbox', [CompletionResultType]::ParameterName, 'Run workers, checks and judges without ddc''s confinement')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON, one document a line')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'ddc-judge;help' {
            [CompletionResult]::new('run', 'run', [CompletionResultType]::ParameterValue, 'Judge the cases on stdin, or with --goal the work in a repository')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'ddc-judge;help;run' {
            break
        }
        'ddc-judge;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}

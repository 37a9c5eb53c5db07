# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_ddc_judge_global_optspecs
    string join \n json home= config= h/help V/version
end

function __fish_ddc_judge_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_ddc_judge_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_ddc_judge_using_subcommand
    set -l cmd (__fish_ddc_judge_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c ddc-judge -n "__fish_ddc_judge_needs_command" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-judge -n "__fish_ddc_judge_needs_command" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-judge -n "__fish_ddc_judge_needs_command" -l json -d 'Print JSON, one document a line'
complete -c ddc-judge -n "__fish_ddc_judge_needs_command" -s h -l help -d 'Print help'
complete -c ddc-judge -n "__fish_ddc_judge_needs_command" -s V -l version -d 'Print version'
complete -c ddc-judge -n "__fish_ddc_judge_needs_command" -f -a "run" -d 'Judge the cases on stdin, or with --goal the work in a repository'
complete -c ddc-judge -n "__fish_ddc_judge_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l goal -d 'What the work was meant to do; stdin is then not read' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l result -d 'What its author says about it' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l base -d 'Judge all that changed since the branch left this commit, committed or not [default with --goal: HEAD]' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -s c -l criterion -d 'An acceptance criterion; repeatable' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l check -d 'A shell command that ddc runs and that must exit 0; repeatable' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l hidden-check -d 'A check whose command and output no model is shown; repeatable' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l outcome -d 'What must be delivered: text, json:SCHEMA or files:GLOBS' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l protect -d 'Files that must not change; repeatable' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l allow-edit -d 'Tests that may change, even if the checks pass only because they did; repeatable' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l judge -d 'Who judges: RUNTIME[:MODEL], checks or external [default: the settings, else the worker\'s model]' -r
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -s C -l dir -d 'Where the work is [default: the current folder]' -r -F
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l no-sandbox -d 'Run workers, checks and judges without ddc\'s confinement'
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -l json -d 'Print JSON, one document a line'
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand run" -s h -l help -d 'Print help'
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand help; and not __fish_seen_subcommand_from run help" -f -a "run" -d 'Judge the cases on stdin, or with --goal the work in a repository'
complete -c ddc-judge -n "__fish_ddc_judge_using_subcommand help; and not __fish_seen_subcommand_from run help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'

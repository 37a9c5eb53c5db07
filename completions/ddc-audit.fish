# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_ddc_audit_global_optspecs
    string join \n json home= config= h/help V/version
end

function __fish_ddc_audit_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_ddc_audit_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_ddc_audit_using_subcommand
    set -l cmd (__fish_ddc_audit_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -s V -l version -d 'Print version'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "log" -d 'Show events, oldest first'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "verify" -d 'Check the store, or a bundle with no store at hand'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "export" -d 'Print a signed bundle of the record'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "key" -d 'Print the public key that signs this home\'s bundles'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "append" -d 'Record the JSON objects on stdin, one a line, as events of the kind `external`'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "cost" -d 'Sum up what was spent'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "changes" -d 'Show every file that a goal changed and every command that it ran'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "calibration" -d 'Score the gate and the forecasts against outcomes, and the judge against people'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "metrics" -d 'Print counters in Prometheus\'s text format'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "report" -d 'Tell a goal\'s story, for a reviewer or a pull request'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "prune" -d 'Delete the snapshots and transcripts of old goals that have ended; the record still verifies'
complete -c ddc-audit -n "__fish_ddc_audit_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -l goal -d 'For this goal alone' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -l since -d 'From this time on: 2h, 3d, today, 2027-01-31, or a date and time' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -l kind -d 'Only events of this kind; repeatable' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -s n -l last -d 'Only the latest N' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -l all -d 'Show bookkeeping too, as --json and --kind always do'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -s f -l follow -d 'Stay, and show new events as they come'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand log" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand verify" -l head -d 'A hash that you noted: a bundle must end with it, and the store must hold it' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand verify" -l key -d 'The public key that must have signed it, in hex or as a file' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand verify" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand verify" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand verify" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand verify" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand export" -l goal -d 'For this goal alone' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand export" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand export" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand export" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand export" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand key" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand key" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand key" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand key" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand append" -l goal -d 'For this goal alone' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand append" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand append" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand append" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand append" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand cost" -l by -d 'What to group by; several with commas' -r -f -a "role\t''
model\t''
goal\t''
agent\t''
day\t'In UTC'"
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand cost" -l goal -d 'For this goal alone' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand cost" -l since -d 'From this time on: 2h, 3d, today, 2027-01-31, or a date and time' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand cost" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand cost" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand cost" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand cost" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand changes" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand changes" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand changes" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand changes" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand calibration" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand calibration" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand calibration" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand calibration" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand metrics" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand metrics" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand metrics" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand metrics" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand report" -l html -d 'Write one self-contained page; - for stdout' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand report" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand report" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand report" -l markdown -d 'Print Markdown'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand report" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand report" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand prune" -l older-than -d 'Such as 30d, or a date' -r
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand prune" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand prune" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand prune" -l dry-run -d 'Say what would go, and delete nothing'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand prune" -l json -d 'Print JSON, one document a line'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand prune" -s h -l help -d 'Print help'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "log" -d 'Show events, oldest first'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "verify" -d 'Check the store, or a bundle with no store at hand'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "export" -d 'Print a signed bundle of the record'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "key" -d 'Print the public key that signs this home\'s bundles'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "append" -d 'Record the JSON objects on stdin, one a line, as events of the kind `external`'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "cost" -d 'Sum up what was spent'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "changes" -d 'Show every file that a goal changed and every command that it ran'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "calibration" -d 'Score the gate and the forecasts against outcomes, and the judge against people'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "metrics" -d 'Print counters in Prometheus\'s text format'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "report" -d 'Tell a goal\'s story, for a reviewer or a pull request'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "prune" -d 'Delete the snapshots and transcripts of old goals that have ended; the record still verifies'
complete -c ddc-audit -n "__fish_ddc_audit_using_subcommand help; and not __fish_seen_subcommand_from log verify export key append cost changes calibration metrics report prune help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'

# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_ddc_team_global_optspecs
    string join \n json home= config= h/help V/version
end

function __fish_ddc_team_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_ddc_team_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_ddc_team_using_subcommand
    set -l cmd (__fish_ddc_team_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c ddc-team -n "__fish_ddc_team_needs_command" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-team -n "__fish_ddc_team_needs_command" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-team -n "__fish_ddc_team_needs_command" -l json -d 'Print JSON, one document a line'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -s h -l help -d 'Print help'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -s V -l version -d 'Print version'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -f -a "validate" -d 'Say which team the settings describe, or why they describe none'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -f -a "gate" -d 'Decide between one worker and a team, from the JSON signals on stdin'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -f -a "packet" -d 'Validate the packet on stdin'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -f -a "handoff" -d 'Inside a role\'s run: file the packet on stdin'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -f -a "mcp" -d 'Inside a role\'s run: serve that run\'s tools over MCP on stdin and stdout'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -f -a "run" -d 'Have a team do one round, and print it as a case for `ddc-judge run`'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -f -a "roles" -d 'Show each role\'s turn in a goal: its model, outcome, usage and packets'
complete -c ddc-team -n "__fish_ddc_team_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand validate" -l agent -d 'Lay agents/NAME/agent.toml over config.toml' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand validate" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand validate" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand validate" -l json -d 'Print JSON, one document a line'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand validate" -s h -l help -d 'Print help'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand gate" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand gate" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand gate" -l json -d 'Print JSON, one document a line'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand gate" -s h -l help -d 'Print help'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand packet" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand packet" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand packet" -l schema -d 'Print the JSON Schema of a packet as a member files it'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand packet" -l json -d 'Print JSON, one document a line'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand packet" -s h -l help -d 'Print help'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand handoff" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand handoff" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand handoff" -l json -d 'Print JSON, one document a line'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand handoff" -s h -l help -d 'Print help'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand mcp" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand mcp" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand mcp" -l json -d 'Print JSON, one document a line'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand mcp" -s h -l help -d 'Print help'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -s f -l file -d 'Read the goal from a TOML or JSON file, or from stdin with -' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -s c -l criterion -d 'An acceptance criterion; repeatable' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l check -d 'A shell command that ddc runs and that must exit 0; repeatable' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l hidden-check -d 'A check whose command and output no model is shown; repeatable' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l outcome -d 'What must be delivered: text, json:SCHEMA or files:GLOBS' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l protect -d 'Files that must not change; repeatable' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l allow-edit -d 'Tests that may change, even if the checks pass only because they did; repeatable' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l judge -d 'Who judges: RUNTIME[:MODEL], checks or external [default: the settings, else the worker\'s model]' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l worker -d 'Who works, as RUNTIME[:MODEL] [default: the settings, else an installed agent CLI]' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l effort -d 'How hard the worker thinks: low, medium, high, xhigh or max' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l agent -d 'Take settings and SOUL.md from agents/NAME in ddc\'s home' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l max-rounds -d 'Pause after this many rounds [default: 3, or 5 for a hard goal]' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l timeout -d 'Pause after this long, such as 90s, 20m or 2h [default: 24h]' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l max-usd -d 'Start no model call once the goal has cost this many dollars' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l max-tokens -d 'Start no model call once the goal has used this many tokens, cached ones included' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -s C -l dir -d 'Work in this folder [default: the current one]' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l after -d 'Start only when this goal is done, and from its result; repeatable' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l tag -d 'A label to find the goal by, or grant:TOOL to grant a scoped tool at the kickoff; repeatable' -r
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l no-sandbox -d 'Run workers, checks and judges without ddc\'s confinement'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l plan-first -d 'Have a plan drafted, and wait for your approval before any work'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l team -d 'Have the team of the settings do the work, whatever the gate would say of its size'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l worktree -d 'Work in a copy of the folder, until `ddc-goal apply` brings the result home'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l commit -d 'Commit the accepted change and nothing else; with --worktree, on a new branch ddc/ID'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l events -d 'Print every event on stdout as a JSON line, ahead of the case'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -l json -d 'Print JSON, one document a line'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand run" -s h -l help -d 'Print help'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand roles" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand roles" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-team -n "__fish_ddc_team_using_subcommand roles" -l json -d 'Print JSON, one document a line'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand roles" -s h -l help -d 'Print help'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand help; and not __fish_seen_subcommand_from validate gate packet handoff mcp run roles help" -f -a "validate" -d 'Say which team the settings describe, or why they describe none'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand help; and not __fish_seen_subcommand_from validate gate packet handoff mcp run roles help" -f -a "gate" -d 'Decide between one worker and a team, from the JSON signals on stdin'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand help; and not __fish_seen_subcommand_from validate gate packet handoff mcp run roles help" -f -a "packet" -d 'Validate the packet on stdin'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand help; and not __fish_seen_subcommand_from validate gate packet handoff mcp run roles help" -f -a "handoff" -d 'Inside a role\'s run: file the packet on stdin'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand help; and not __fish_seen_subcommand_from validate gate packet handoff mcp run roles help" -f -a "mcp" -d 'Inside a role\'s run: serve that run\'s tools over MCP on stdin and stdout'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand help; and not __fish_seen_subcommand_from validate gate packet handoff mcp run roles help" -f -a "run" -d 'Have a team do one round, and print it as a case for `ddc-judge run`'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand help; and not __fish_seen_subcommand_from validate gate packet handoff mcp run roles help" -f -a "roles" -d 'Show each role\'s turn in a goal: its model, outcome, usage and packets'
complete -c ddc-team -n "__fish_ddc_team_using_subcommand help; and not __fish_seen_subcommand_from validate gate packet handoff mcp run roles help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'

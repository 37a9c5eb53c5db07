# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_ddc_goal_global_optspecs
    string join \n json home= config= h/help V/version
end

function __fish_ddc_goal_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_ddc_goal_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_ddc_goal_using_subcommand
    set -l cmd (__fish_ddc_goal_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -s V -l version -d 'Print version'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "run" -d 'Create a goal and work on it; with no goal, work on those that wait'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "add" -d 'Create a goal for a later run'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "list" -d 'List goals, oldest first'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "show" -d 'Show a goal\'s contract, rounds and verdict'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "diff" -d 'Show what the worker changed, as a unified diff'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "case" -d 'Print what the judge was shown, as JSON that `ddc-judge run` reads'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "restore" -d 'Put the workspace back as it was; this can itself be undone'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "apply" -d 'Merge a worktree\'s result into the folder that it was copied from'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "resume" -d 'Carry on with a goal that is paused or waiting'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "retry" -d 'Put a paused goal back in the queue'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "approve" -d 'Say yes to what a goal waits for: its start, its plan, a tool, or changes to its tests'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "deny" -d 'Say no to it'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "done" -d 'Accept a paused goal on your own authority'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "cancel" -d 'Give up a paused or waiting goal; its files stay as they are'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "takeover" -d 'Mark a paused goal as yours to finish'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "steer" -d 'Give the worker a direction for its next turn; the judge never sees it'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "stop" -d 'Cancel a goal for good, once the worker\'s turn is over'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "note" -d 'Put a note for people on a goal\'s record'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "preview" -d 'Have a model guess what carrying on with a paused goal would mean'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "mcp" -d 'Inside a worker\'s run: serve that run\'s tools over MCP on stdin and stdout'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "init" -d 'Write a commented config.toml'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "doctor" -d 'Check the settings, the store and every runtime'
complete -c ddc-goal -n "__fish_ddc_goal_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -s f -l file -d 'Read the goal from a TOML or JSON file, or from stdin with -' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -s c -l criterion -d 'An acceptance criterion; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l check -d 'A shell command that ddc runs and that must exit 0; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l hidden-check -d 'A check whose command and output no model is shown; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l outcome -d 'What must be delivered: text, json:SCHEMA or files:GLOBS' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l protect -d 'Files that must not change; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l allow-edit -d 'Tests that may change, even if the checks pass only because they did; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l judge -d 'Who judges: RUNTIME[:MODEL], checks or external [default: the settings, else the worker\'s model]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l worker -d 'Who works, as RUNTIME[:MODEL] [default: the settings, else an installed agent CLI]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l effort -d 'How hard the worker thinks: low, medium, high, xhigh or max' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l agent -d 'Take settings and SOUL.md from agents/NAME in ddc\'s home' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l max-rounds -d 'Pause after this many rounds [default: 3, or 5 for a hard goal]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l timeout -d 'Pause after this long, such as 90s, 20m or 2h [default: 24h]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l max-usd -d 'Start no model call once the goal has cost this many dollars' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l max-tokens -d 'Start no model call once the goal has used this many tokens, cached ones included' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -s C -l dir -d 'Work in this folder [default: the current one]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l after -d 'Start only when this goal is done, and from its result; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l tag -d 'A label to find the goal by, or grant:TOOL to grant a scoped tool at the kickoff; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l no-sandbox -d 'Run workers, checks and judges without ddc\'s confinement'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l plan-first -d 'Have a plan drafted, and wait for your approval before any work'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l team -d 'Have the team of the settings do the work, whatever the gate would say of its size'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l worktree -d 'Work in a copy of the folder, until `ddc-goal apply` brings the result home'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l commit -d 'Commit the accepted change and nothing else; with --worktree, on a new branch ddc/ID'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l events -d 'Print every event on stdout as a JSON line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l watch -d 'With no goal: stay, and work on new goals as they are added'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand run" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -s f -l file -d 'Read the goal from a TOML or JSON file, or from stdin with -' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -s c -l criterion -d 'An acceptance criterion; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l check -d 'A shell command that ddc runs and that must exit 0; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l hidden-check -d 'A check whose command and output no model is shown; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l outcome -d 'What must be delivered: text, json:SCHEMA or files:GLOBS' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l protect -d 'Files that must not change; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l allow-edit -d 'Tests that may change, even if the checks pass only because they did; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l judge -d 'Who judges: RUNTIME[:MODEL], checks or external [default: the settings, else the worker\'s model]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l worker -d 'Who works, as RUNTIME[:MODEL] [default: the settings, else an installed agent CLI]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l effort -d 'How hard the worker thinks: low, medium, high, xhigh or max' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l agent -d 'Take settings and SOUL.md from agents/NAME in ddc\'s home' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l max-rounds -d 'Pause after this many rounds [default: 3, or 5 for a hard goal]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l timeout -d 'Pause after this long, such as 90s, 20m or 2h [default: 24h]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l max-usd -d 'Start no model call once the goal has cost this many dollars' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l max-tokens -d 'Start no model call once the goal has used this many tokens, cached ones included' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -s C -l dir -d 'Work in this folder [default: the current one]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l after -d 'Start only when this goal is done, and from its result; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l tag -d 'A label to find the goal by, or grant:TOOL to grant a scoped tool at the kickoff; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l no-sandbox -d 'Run workers, checks and judges without ddc\'s confinement'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l plan-first -d 'Have a plan drafted, and wait for your approval before any work'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l team -d 'Have the team of the settings do the work, whatever the gate would say of its size'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l worktree -d 'Work in a copy of the folder, until `ddc-goal apply` brings the result home'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l commit -d 'Commit the accepted change and nothing else; with --worktree, on a new branch ddc/ID'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l events -d 'Print every event on stdout as a JSON line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand add" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand list" -l status -d 'Only goals with this status; repeatable' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand list" -l tag -d 'Only goals with this tag' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand list" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand list" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand list" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand list" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand show" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand show" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand show" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand show" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand diff" -l round -l to -d 'Only this round: a number, or best' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand diff" -l from -d 'Compare with the end of this round: a number, best or start' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand diff" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand diff" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand diff" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand diff" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand case" -l round -d 'A number, or best [default: the latest]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand case" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand case" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand case" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand case" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand restore" -l round -d 'The round to go back to the end of: a number, best or start' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand restore" -l undo -d 'Undo the goal\'s latest restore, or the one with this number' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand restore" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand restore" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand restore" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand restore" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand apply" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand apply" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand apply" -l commit -d 'Also commit the accepted change, and nothing else'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand apply" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand apply" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand resume" -l max-usd -d 'Start no model call once the goal has cost this many dollars' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand resume" -l max-tokens -d 'Start no model call once the goal has used this many tokens, cached ones included' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand resume" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand resume" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand resume" -l no-sandbox -d 'Go without ddc\'s confinement this time'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand resume" -l events -d 'Print every event on stdout as a JSON line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand resume" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand resume" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand retry" -l max-usd -d 'Start no model call once the goal has cost this many dollars' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand retry" -l max-tokens -d 'Start no model call once the goal has used this many tokens, cached ones included' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand retry" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand retry" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand retry" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand retry" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand approve" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand approve" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand approve" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand approve" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand deny" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand deny" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand deny" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand deny" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand done" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand done" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand done" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand done" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand cancel" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand cancel" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand cancel" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand cancel" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand takeover" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand takeover" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand takeover" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand takeover" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand steer" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand steer" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand steer" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand steer" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand stop" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand stop" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand stop" -l now -d 'End the worker\'s turn at once'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand stop" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand stop" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand note" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand note" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand note" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand note" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand preview" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand preview" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand preview" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand preview" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand mcp" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand mcp" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand mcp" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand mcp" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand init" -l worker -d 'Who works [default: an installed agent CLI]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand init" -l judge -d 'Who judges [default: the worker; at a terminal, another installed CLI is offered]' -r
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand init" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand init" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand init" -l force -d 'Replace the existing file, and keep it under another name'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand init" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand init" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand doctor" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand doctor" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand doctor" -l json -d 'Print JSON, one document a line'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "run" -d 'Create a goal and work on it; with no goal, work on those that wait'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "add" -d 'Create a goal for a later run'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "list" -d 'List goals, oldest first'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "show" -d 'Show a goal\'s contract, rounds and verdict'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "diff" -d 'Show what the worker changed, as a unified diff'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "case" -d 'Print what the judge was shown, as JSON that `ddc-judge run` reads'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "restore" -d 'Put the workspace back as it was; this can itself be undone'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "apply" -d 'Merge a worktree\'s result into the folder that it was copied from'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "resume" -d 'Carry on with a goal that is paused or waiting'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "retry" -d 'Put a paused goal back in the queue'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "approve" -d 'Say yes to what a goal waits for: its start, its plan, a tool, or changes to its tests'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "deny" -d 'Say no to it'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "done" -d 'Accept a paused goal on your own authority'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "cancel" -d 'Give up a paused or waiting goal; its files stay as they are'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "takeover" -d 'Mark a paused goal as yours to finish'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "steer" -d 'Give the worker a direction for its next turn; the judge never sees it'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "stop" -d 'Cancel a goal for good, once the worker\'s turn is over'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "note" -d 'Put a note for people on a goal\'s record'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "preview" -d 'Have a model guess what carrying on with a paused goal would mean'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "mcp" -d 'Inside a worker\'s run: serve that run\'s tools over MCP on stdin and stdout'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "init" -d 'Write a commented config.toml'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "doctor" -d 'Check the settings, the store and every runtime'
complete -c ddc-goal -n "__fish_ddc_goal_using_subcommand help; and not __fish_seen_subcommand_from run add list show diff case restore apply resume retry approve deny done cancel takeover steer stop note preview mcp init doctor help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'

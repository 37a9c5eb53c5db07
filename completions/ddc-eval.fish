# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_ddc_eval_global_optspecs
    string join \n filter= case= exclude-dir= runtime= model= agent= repeats= replay record judge= no-judge j/jobs= resume rerun-failed dry-run no-sandbox baseline= fail-on-regression junit= cluster-by= paired-seeds mde= seed= report= html= matrix roles= models= weak= strong= domain= budget-usd= max-cases= exhaustive temperature= team-2x2 planner-weak= planner-strong= executor-weak= executor-strong= verifier-model= team-effort= team-fanout= json home= config= h/help V/version
end

function __fish_ddc_eval_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_ddc_eval_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_ddc_eval_using_subcommand
    set -l cmd (__fish_ddc_eval_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l filter -d 'Only cases whose name holds this text' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l case -d 'Only cases with these ids; repeatable' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l exclude-dir -d 'Leave out folders of this name; repeatable' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l runtime -d 'Run every case on this runtime' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l model -d 'Run every case on this model' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l agent -d 'Run every case with the settings and SOUL.md of agents/NAME' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l repeats -d 'Run each case this many times' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l judge -d 'Who scores rubrics [default: the settings\' judge, else the case\'s model]' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -s j -l jobs -d 'Runs at a time' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l baseline -d 'Compare, case by case, with this earlier report' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l junit -d 'Write a JUnit report' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l cluster-by -d 'What makes cases alike' -r -f -a "dir\t''"
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l mde -d 'The smallest difference in score that matters, from 0 to 1' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l seed -d 'Sets the order in which models take the cases' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l report -d 'Write the JSON report; a matrix also writes role_model_matrix.toml beside it' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l html -d 'Write the report as one self-contained page' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l roles -d 'executor, verifier, or both [default: executor]' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l models -d 'The candidates, as RUNTIME:MODEL' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l weak -d 'With --strong, find the role in which the stronger model gains most; both run every case' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l strong -d 'See --weak' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l domain -d 'A further suite, which gets cells of its own; repeatable' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l budget-usd -d 'Start no run that might take the cost past this many dollars' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l max-cases -d 'Use only this many cases, chosen by the seed' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l temperature -d 'Refused below 1; no runtime is given it' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l planner-weak -d 'The weaker planner' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l planner-strong -d 'The stronger planner' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l executor-weak -d 'The weaker executor' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l executor-strong -d 'The stronger executor' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l verifier-model -d 'The verifier of every arm, whose verdict is the score' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l team-effort -d 'The effort of every role' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l team-fanout -d 'Executors at a time [default: 1]' -r
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l replay -d 'Grade the recorded transcripts, and call no agent'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l record -d 'Save each run\'s transcript beside its case'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l no-judge -d 'Score no rubric'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l resume -d 'Keep the results of the last run, and make only the runs that it lacks'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l rerun-failed -d 'Keep only the cases that passed last time, and run the rest'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l dry-run -d 'Say what would be run and what it might cost, and stop'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l no-sandbox -d 'Run agents and checks without ddc\'s confinement'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l fail-on-regression -d 'Exit 1 only if the suite is significantly worse than the baseline, and not for any failed case'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l paired-seeds -d 'Noted in the report; no runtime takes a seed'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l matrix -d 'Measure which model suits which role'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l exhaustive -d 'Run every case on every model, with no early stop'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l team-2x2 -d 'Run whole team rounds, with a weak and a strong planner and executor'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -l json -d 'Print JSON, one document a line'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -s h -l help -d 'Print help'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -s V -l version -d 'Print version'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -a "stats" -d 'Give the same statistics for any harness\'s results'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -a "experience" -d 'Show how each model has lately done in each role of real teams'
complete -c ddc-eval -n "__fish_ddc_eval_needs_command" -a "mcp" -d 'Inside an agent\'s run: serve that run\'s tools over MCP on stdin and stdout'
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand stats" -l mde -d 'The smallest difference in score that matters, from 0 to 1' -r
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand stats" -l seed -d 'Sets the order in which models take the cases' -r
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand stats" -l report -d 'Write the JSON report; a matrix also writes role_model_matrix.toml beside it' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand stats" -l html -d 'Write the report as one self-contained page' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand stats" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand stats" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand stats" -l json -d 'Print JSON, one document a line'
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand stats" -s h -l help -d 'Print help'
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand experience" -l mde -d 'The smallest difference in score that matters, from 0 to 1' -r
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand experience" -l seed -d 'Sets the order in which models take the cases' -r
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand experience" -l report -d 'Write the JSON report; a matrix also writes role_model_matrix.toml beside it' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand experience" -l html -d 'Write the report as one self-contained page' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand experience" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand experience" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand experience" -l json -d 'Print JSON, one document a line'
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand experience" -s h -l help -d 'Print help'
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand mcp" -l mde -d 'The smallest difference in score that matters, from 0 to 1' -r
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand mcp" -l seed -d 'Sets the order in which models take the cases' -r
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand mcp" -l report -d 'Write the JSON report; a matrix also writes role_model_matrix.toml beside it' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand mcp" -l html -d 'Write the report as one self-contained page' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand mcp" -l home -d 'Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand mcp" -l config -d 'Read this file in place of config.toml' -r -F
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand mcp" -l json -d 'Print JSON, one document a line'
complete -c ddc-eval -n "__fish_ddc_eval_using_subcommand mcp" -s h -l help -d 'Print help'

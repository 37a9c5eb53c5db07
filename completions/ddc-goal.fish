complete --keep-order --exclusive --command ddc-goal --arguments "(DDC_COMPLETE=fish ddc-goal -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"

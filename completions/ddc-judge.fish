complete --keep-order --exclusive --command ddc-judge --arguments "(DDC_COMPLETE=fish ddc-judge -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"

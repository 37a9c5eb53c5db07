complete --keep-order --exclusive --command ddc-team --arguments "(DDC_COMPLETE=fish ddc-team -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"

complete --keep-order --exclusive --command ddc-audit --arguments "(DDC_COMPLETE=fish ddc-audit -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"

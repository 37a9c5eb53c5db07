complete --keep-order --exclusive --command ddc-eval --arguments "(DDC_COMPLETE=fish ddc-eval -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"

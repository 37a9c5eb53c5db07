Register-ArgumentCompleter -Native -CommandName ddc-goal -ScriptBlock {
    param($word, $command, $cursor)
    $earlier = @($command.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor } |
        ForEach-Object { $_.Value ?? $_.Extent.Text })
    $env:DDC_COMPLETE = 'powershell'
    try { $candidates = & ddc-goal -- @earlier $word.Trim("'", '"') } finally { $env:DDC_COMPLETE = $null }
    foreach ($candidate in $candidates) {
        $value, $help = $candidate -split "`t", 2
        $escaped = [System.Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($value)
        $typed = $value -match '^[\w./:=-]+$' ? $value : "'$escaped'"
        [System.Management.Automation.CompletionResult]::new($typed, $value, 'ParameterValue', ($help ? $help : $value))
    }
}

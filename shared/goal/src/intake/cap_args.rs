//! The flags that cap a goal's spending.

use ddc_core::usage::{Cap, Dollars};

#[derive(Debug, Clone, Copy, Default, PartialEq, clap::Args)]
pub struct CapArgs {
    /// Start no model call once the goal has cost this many dollars
    #[arg(long, value_name = "X")]
    max_usd: Option<Dollars>,

    /// Start no model call once the goal has used this many tokens, cached ones included
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
}

impl From<CapArgs> for Cap {
    fn from(CapArgs { max_usd, max_tokens }: CapArgs) -> Self {
        Self { max_usd, max_tokens }
    }
}

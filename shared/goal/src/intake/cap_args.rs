//! The flags that cap a goal's spending.

use ddc_core::usage::{Cap, Dollars};

#[derive(Debug, Clone, Copy, Default, PartialEq, clap::Args)]
pub struct CapArgs {
    /// Start no model call once this many dollars are spent: by the goal or, for a plan or the queue, by the whole run
    #[arg(long, value_name = "X")]
    max_usd: Option<Dollars>,

    /// The same for tokens, cached ones included
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
}

impl From<CapArgs> for Cap {
    fn from(CapArgs { max_usd, max_tokens }: CapArgs) -> Self {
        Self { max_usd, max_tokens }
    }
}

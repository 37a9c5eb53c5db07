//! A record that a reviewer can read and a stranger can verify.

pub mod bundle;
pub mod calibration;
pub mod cost;
mod external;
mod gist;
mod junit;
mod key;
mod markdown;
mod metrics;
mod soundness;
pub mod story;
mod verification;

pub use external::read_external;
pub use gist::{BOOKKEEPING, gist};
pub use junit::{Results, junit};
pub use key::{Key, Signer};
pub use markdown::verdict_as_markdown;
pub use metrics::metrics;
pub use soundness::verify_store;
pub use verification::{Pins, Verification};

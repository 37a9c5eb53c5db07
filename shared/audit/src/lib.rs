//! A record that a reviewer can read and a stranger can verify.

pub mod bundle;
pub mod calibration;
pub mod cost;
mod external;
mod gist;
mod key;
mod metrics;
mod soundness;
pub mod story;
mod verification;

pub use external::read_external;
pub use gist::{gist, is_noteworthy};
pub use key::{Key, Signer};
pub use metrics::metrics;
pub use soundness::verify_store;
pub use verification::{Pins, Verification};

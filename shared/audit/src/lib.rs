//! Exporting the record as a signed bundle, and verifying a bundle or the store.

pub mod bundle;
mod external;
mod key;
mod linked_events;
mod store_check;
mod verification;

pub use external::read_external;
pub use key::{PublicKey, Signer};
pub use store_check::{verify_goal, verify_store};
pub use verification::{Pins, Verification};

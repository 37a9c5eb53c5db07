//! Reading and writing the files of a working tree.

pub mod merge;
pub mod scan;
pub mod scan_cache;
pub mod write;

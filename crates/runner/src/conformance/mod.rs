//! What `conform` and `scoreboard` need beyond running cases.

mod binary;
mod export;
mod installer;
mod select;

pub use binary::{describe_binary, release_of_own};
pub use export::files_of_case;
pub use installer::Installer;
pub use select::{boards, cases_for, recorded};

//! `shakedown new`

use std::path::PathBuf;

use clap::Args;
use shakedown_process::write_atomically;

use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::output::print;
use crate::selection::SuiteFlag;

#[derive(Args, Debug)]
pub struct NewArgs {
    /// The name of the scenario and of its file
    name: String,
    /// The directory to create it in
    #[arg(long, value_name = "DIR", default_value = ".")]
    dir: PathBuf,
}

impl NewArgs {
    pub fn execute(self) -> Result {
        let name = self.name.trim_end_matches(".yaml");
        if !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        {
            return Err(Failure::usage(format!(
                "`{name}` is not valid in a case id; use letters, digits, `.`, `_` and `-`, and --dir for the directory"
            )));
        }
        let file = self.dir.join(format!("{name}.yaml"));
        if let Some(taken) =
            [file.clone(), file.with_extension("yml")].iter().find(|file| file.exists())
        {
            return Err(Failure::usage(format!(
                "{} already exists; choose another name",
                taken.display()
            )));
        }
        write_atomically(&file, include_str!("new.yaml")).or_usage()?;
        let dir = SuiteFlag { dir: Some(self.dir) }.as_flag();
        print(&format!(
            "Wrote {}. Run it, then review its first snapshot:\n  shakedown run {dir} {name}\n  shakedown review {dir}\n",
            file.display()
        ))?;
        Ok(Exit::AsExpected)
    }
}

//! Makes the copies, for a run that can have no overlay.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::Project;
use crate::list::{Lister, Part};

impl Project {
    /// Makes a copy below `top`, with each part at its own path from there. Returns the folder's copy.
    ///
    /// With `may_link`, what is too large is linked, since a seal refuses writes through the link.
    pub fn copy_below(&self, top: &Path, may_link: bool) -> Result<PathBuf> {
        let parts = match self.parts.get() {
            Some(parts) => parts,
            None => {
                let listed = Lister { project: self, may_link }.list()?;
                self.parts.get_or_init(|| listed)
            }
        };
        let mirrored = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
        for (from, part) in parts {
            let to = mirrored(from);
            let made = fs::create_dir_all(to.with_file_name("")).and_then(|()| match part {
                Part::Folder => fs::create_dir_all(&to),
                Part::File => copy_file(from, &to),
                Part::Link(text) => symlink(text, &to),
                Part::LinkToCopy(target) => symlink(mirrored(target), &to),
                Part::Pointer(prefix, target) => {
                    fs::write(&to, format!("{prefix}{}\n", mirrored(target).display()))
                }
                Part::Objects => {
                    fs::create_dir_all(to.join("info"))?;
                    fs::create_dir(to.join("pack"))?;
                    fs::write(to.join("info/alternates"), format!("{}\n", from.display()))
                }
                Part::Original => symlink(from, &to),
            });
            made.with_context(|| format!("cannot copy {}", from.display()))?;
        }
        Ok(mirrored(&self.root))
    }
}

/// Keeps the time of the last change, which `make` goes by.
fn copy_file(from: &Path, to: &Path) -> std::io::Result<()> {
    match fs::copy(from, to) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Ok(())
        }
        copied => {
            copied.and_then(|_| fs::File::open(to)?.set_modified(from.metadata()?.modified()?))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn sh(dir: &Path, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output =
            shell.args(["-ec", script]).current_dir(dir).env("HOME", dir).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// No kernel stands guard here, so all that protects the originals is what the copy leaves unlinked.
    #[rstest::rstest]
    fn without_a_seal_no_write_to_a_copy_reaches_an_original(
        #[values("repo/deploy", "worktree/deploy")] start: &str,
    ) {
        let (mine, top) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        sh(mine.path(), "mkdir -p outside repo/deploy/target; echo 1 | tee outside/a lone beside repo/top repo/deploy/target/CACHEDIR.TAG
            cd repo; ln -s ../../outside deploy/linked; ln -s \"$PWD/../lone\" deploy/lone; git init -q; git config user.name a; git config user.email a@example.com
            git add .; git commit -qm one; git worktree add -q ../worktree");
        let contents = || sh(mine.path(), "find . -type f -exec cksum {} + | sort");
        let before = contents();
        let copy = Project::read(&mine.path().join(start), &[])
            .unwrap()
            .copy_below(top.path(), false)
            .unwrap();
        let log = sh(
            &copy,
            "echo 2 | tee -a ../top linked/a lone ../../beside >/dev/null; rm target/*; git commit -qam two; git gc -q; git log --format=%s; cat linked/a",
        );
        assert_eq!(log, "two\none\n1\n2\n");
        assert_eq!(contents(), before);
    }
}

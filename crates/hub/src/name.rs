//! Model names, and the checks that make anything from outside safe in a path and in a URL.

use std::fmt;
use std::str::FromStr;

use super::{HubError, ModelLock};

/// `org/name` or `org/name@revision`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModelName {
    repository: String,
    revision: Option<String>,
}

impl ModelName {
    pub fn repository(&self) -> &str {
        &self.repository
    }

    /// A branch, a tag or a commit; `main` if the name has none.
    pub fn revision(&self) -> &str {
        self.revision.as_deref().unwrap_or("main")
    }
}

impl FromStr for ModelName {
    type Err = HubError;

    fn from_str(text: &str) -> Result<Self, HubError> {
        let (repository, revision) = match text.split_once('@') {
            Some((repository, revision)) => (repository, Some(revision)),
            None => (text, None),
        };
        if !is_repository(repository) || !revision.is_none_or(is_safe_path) {
            return Err(HubError::BadName(text.to_owned()));
        }
        Ok(Self {
            repository: repository.to_owned(),
            revision: revision.map(str::to_owned),
        })
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.repository)?;
        match &self.revision {
            Some(revision) => write!(f, "@{revision}"),
            None => Ok(()),
        }
    }
}

/// The hub forbids `--`, which stands for the slash in the cache's folder names.
fn is_repository(text: &str) -> bool {
    is_safe_path(text) && text.matches('/').count() == 1 && !text.contains("--")
}

/// Whether `path` stays below the folder it is joined to, and needs no escaping in a URL.
pub(super) fn is_safe_path(path: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    path.split('/')
        .all(|part| !part.is_empty() && !part.starts_with('.') && part.bytes().all(plain))
}

pub(super) fn is_commit(text: &str) -> bool {
    is_hex(text, 40)
}

pub(super) fn is_sha256(text: &str) -> bool {
    is_hex(text, 64)
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

pub(super) fn check_lock(lock: &ModelLock) -> Result<(), HubError> {
    let sound = |(path, digest): (&String, &String)| is_safe_path(path) && is_sha256(digest);
    if is_repository(&lock.repository) && is_commit(&lock.commit) && lock.files.iter().all(sound) {
        Ok(())
    } else {
        Err(HubError::BadLock(lock.repository.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_print_as_written() {
        for text in ["Qwen/Qwen3-Embedding-0.6B", "a/b@v1.0", "a/b@refs/pr/3"] {
            assert_eq!(text.parse::<ModelName>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn names_that_are_unsafe_in_a_path_or_url_are_refused() {
        for text in [
            "", "bert", "a/b/c", "../b", "a/..", "/a", "a/b@", "a/b@../c", "a/b?x", "a\\b/c",
            "a--b/c", "a/b c",
        ] {
            assert!(text.parse::<ModelName>().is_err(), "{text}");
        }
    }
}

//! What can go wrong in finding or downloading a model.

use std::io;
use std::path::{Path, PathBuf};

use super::files::{MODEL_CONFIG, TOKENIZER_CONFIG};

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error(
        "`{0}` is not a model name. Write org/name or org/name@revision; \
         for a folder, write an absolute path or one that starts with a dot"
    )]
    BadName(String),
    #[error("the lock of {0} is damaged. Run again with --refresh-models")]
    BadLock(String),
    #[error("the model {model} has no {file}. {remedy}")]
    MissingFile {
        model: String,
        file: String,
        remedy: &'static str,
    },
    #[error("the weights' index of the model {model} is not valid: {cause}")]
    BadIndex { model: String, cause: String },
    #[error("the model's {file} cannot be used: {cause}. Download or save the model again")]
    BadSettings { file: String, cause: String },
    #[error(
        "the model's {file} asks for {setting}, which is not supported. \
         Choose another model, or embed elsewhere and give the vectors as files"
    )]
    Unsupported { file: &'static str, setting: String },
    #[error(
        "the model's {TOKENIZER_CONFIG} and {MODEL_CONFIG} can change its vectors, and have not \
         been downloaded. Run once where the hub can be reached; nothing is encoded again unless \
         they do change them. The hub could not be asked: {0}"
    )]
    UnknownOverrides(Box<Self>),
    #[error(
        "the model {0} is not complete on disk, and HF_HUB_OFFLINE forbids asking the hub. \
         Unset it for one run, or give the model as a folder"
    )]
    Offline(String),
    #[error(
        "the hub refused {url} (status {status}). Check the model's name and revision; \
         a private or gated model {need} (HF_TOKEN, or `hf auth login`)"
    )]
    Refused {
        url: String,
        status: u16,
        need: &'static str,
    },
    #[error("cannot download {url}: the server answered with status {status}. Check the address")]
    Status { url: String, status: u16 },
    #[error(
        "{0} is not a proxy's address. Write it as http://host:port or socks5://host:port, or unset it"
    )]
    BadProxy(&'static str),
    #[error("cannot download {url}: {cause}. Check the address and the connection, and run again")]
    Transfer { url: String, cause: String },
    #[error(
        "{file} of {model} arrived with SHA-256 {found}, but the model is locked to {expected}. \
         Run again; if the model was changed on purpose, add --refresh-models"
    )]
    Mismatch {
        model: String,
        file: String,
        expected: String,
        found: String,
    },
    #[error("there is no home folder to keep models in. Set HF_HOME")]
    NoHome,
    #[error("HF_HUB_DOWNLOAD_TIMEOUT is `{0}`; it must be a whole number of seconds")]
    BadTimeout(String),
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl HubError {
    pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |cause| Self::Io {
            path: path.to_owned(),
            cause,
        }
    }

    pub(super) fn bad_settings(file: &str, cause: impl ToString) -> Self {
        Self::BadSettings {
            file: file.to_owned(),
            cause: cause.to_string(),
        }
    }

    pub(super) fn unsupported(file: &'static str, setting: impl ToString) -> Self {
        let setting = setting.to_string();
        Self::Unsupported { file, setting }
    }

    pub(super) fn transfer(url: &str, cause: impl ToString) -> Self {
        Self::Transfer {
            url: url.to_owned(),
            cause: cause.to_string(),
        }
    }
}

//! Which cache a command works on.

use super::prelude::*;
use flow::audit::AuditError;
use flow::store::{find_cache, real_path};

#[derive(clap::Args)]
pub struct CacheArgs {
    /// The cache [default: the nearest cache/ at or above the pipeline file, or a new one beside it]
    #[arg(long, global = true, value_name = "DIR", env = "ITEMFLOW_CACHE")]
    cache: Option<PathBuf>,
    /// A local folder for the cache's index, if the cache is on a network share
    #[arg(long, global = true, value_name = "DIR", env = "ITEMFLOW_INDEX")]
    index: Option<PathBuf>,
}

impl CacheArgs {
    /// The cache to run a pipeline in, made if need be.
    pub fn create(&self, pipeline: &Path) -> Result<Store, Refusal> {
        Ok(Store::create(&self.root_near(pipeline))?.with_index_in(self.index.clone()))
    }

    /// The cache that a pipeline would run in, which may not exist yet.
    pub fn open(&self, pipeline: &Path) -> Result<Store, Refusal> {
        Ok(Store::open(&self.root_near(pipeline))?.with_index_in(self.index.clone()))
    }

    /// A cache that exists: near the file, if `near` is one, or else near the shell's folder.
    pub fn existing(&self, near: Option<&Path>) -> Result<Store, Refusal> {
        let mut places = near
            .filter(|path| path.exists())
            .into_iter()
            .chain([Path::new(".")]);
        let found = places.find_map(|place| {
            self.open(place)
                .map(|store| store.exists().then_some(store))
                .transpose()
        });
        found.unwrap_or_else(|| {
            let place = self
                .cache
                .as_ref()
                .map_or("at or above this folder".into(), |it| {
                    format!("at {}", it.display())
                });
            Err(
                AuditError::Refused(format!("there is no cache {place}; name one with --cache"))
                    .into(),
            )
        })
    }

    fn root_near(&self, path: &Path) -> PathBuf {
        let path = real_path(path);
        let folder = if path.is_dir() {
            &path
        } else {
            path.parent().unwrap_or(&path)
        };
        self.cache
            .as_deref()
            .map_or_else(|| find_cache(folder), real_path)
    }
}

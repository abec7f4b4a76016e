//! The TIMSS study on MiniLM, in a cache that is kept between benchmarks since filling it takes minutes.

use crate::measure::{Outcome, Usage, itemflow, measure, repository};
use std::path::{Path, PathBuf};

pub struct Study(PathBuf);

impl Study {
    /// `None` without the data.
    pub fn cached() -> Outcome<Option<Self>> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("timss");
        std::fs::create_dir_all(&folder)?;
        Ok(repository("../shared/data")
            .is_dir()
            .then_some(Self(folder)))
    }

    pub fn run(&self, file: &str, arguments: &[&str]) -> Outcome<Usage> {
        let pipelines = repository("pipelines/timss2011");
        let mut command = itemflow(
            &self.0,
            &[
                "run",
                "--out",
                file,
                "--set",
                "model=sentence-transformers/all-MiniLM-L6-v2",
            ],
        );
        command
            .arg(pipelines.join(file))
            .arg("--set")
            .arg(format!("data={}", repository("../shared/data").display()));
        measure(command.args(arguments))
    }
}

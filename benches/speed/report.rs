//! The report of the TIMSS study, and of its robustness search.

use crate::measure::Outcome;
use crate::study::Study;
use crate::tables::Growths;

pub fn grow(growths: &mut Growths) -> Outcome<()> {
    let Some(study) = Study::cached()? else {
        eprintln!("The TIMSS data is not there, so the report is left out.");
        return Ok(());
    };
    let anew = |file: &str| {
        study.run(file, &[])?;
        // A title that no run has had makes the report, and nothing else, run again.
        study.run(
            file,
            &[
                "--set",
                &format!(
                    "items.description=at {:?}",
                    std::time::UNIX_EPOCH.elapsed()?
                ),
            ],
        )
    };
    growths.add(
        "a run that makes only the report",
        "the study → `robustness.toml`, with 22 times the tasks",
        &anew("study.toml")?,
        &anew("robustness.toml")?,
    );
    Ok(())
}

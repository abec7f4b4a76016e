//! Aligns gathered fits with a baseline, for the ops that ask which cells recur.

use crate::ops::prelude::*;
use crate::ops::shared::gathered_fits::usable;
use ndarray::Array2;
use numerics::factor::alignment::{Alignment, Overlay};
use numerics::factor::stability::{Tally, tally};

/// Whether a fit's cells are counted, or why not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Counted,
    Collision,
    OtherK,
    Unusable,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Counted, Self::Collision, Self::OtherK, Self::Unusable];

    pub fn name(self) -> &'static str {
        match self {
            Self::Counted => "counted",
            Self::Collision => "collision",
            Self::OtherK => "other_k",
            Self::Unusable => "unusable",
        }
    }
}

pub struct Aligned<'a> {
    pub fit: &'a Fit,
    pub alignment: Alignment,
    /// If the fit is counted.
    pub overlay: Option<Overlay>,
}

pub struct AlignedFits<'a> {
    pub baseline: &'a Fit,
    pub members: Vec<Member<Aligned<'a>>>,
    /// At the baseline's rows and columns, over the fits of its K that align without a collision.
    pub tallies: Array2<Tally>,
}

impl<'a> AlignedFits<'a> {
    pub fn new(baseline: &'a Fit, gathered: &'a [Member<Fit>]) -> Result<Self> {
        baseline.if_converged().map_err(TaskError::unavailable)?;
        let mut members = Vec::new();
        for member in gathered {
            let labels = member.labels.clone();
            let value = match usable(member) {
                Ok(fit) => {
                    let alignment = (baseline.align(fit))
                        .map_err(|error| format!("the fit [{labels}]: {error}"))?;
                    let overlay = (alignment.overlay(baseline.map(), fit.map()))
                        .filter(|_| fit.design.k() == baseline.design.k());
                    Ok(Aligned {
                        fit,
                        alignment,
                        overlay,
                    })
                }
                Err(reason) => Err(reason),
            };
            members.push(Member { labels, value });
        }
        let overlays = (members.iter()).filter_map(|it| it.value.as_ref().ok()?.overlay.as_ref());
        Ok(Self {
            baseline,
            tallies: tally(baseline.solution.loadings.dim(), overlays),
            members,
        })
    }

    pub fn status(&self, member: &Member<Aligned>) -> Status {
        match &member.value {
            Err(_) => Status::Unusable,
            Ok(aligned) if aligned.overlay.is_some() => Status::Counted,
            Ok(aligned) if aligned.fit.design.k() != self.baseline.design.k() => Status::OtherK,
            Ok(_) => Status::Collision,
        }
    }

    pub fn count(&self, status: Status) -> usize {
        let members = self.members.iter();
        members.filter(|it| self.status(it) == status).count()
    }
}

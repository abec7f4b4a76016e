//! A calibration of signed correlations, as safetensors in half precision. It holds coefficients, and no item's vector.

use crate::values::prelude::*;
use half::f16;
use ndarray::{Array, Array2, Array3, ArrayD, Dimension, arr1};
use numerics::scales::calibration::loadings::LoadingModel;
use numerics::scales::calibration::{Calibration, PairLink, ScaleLink};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use tables::limits::parsing;

/// What `pipelines/calibration` made.
pub const BUILT_IN: &[u8] =
    include_bytes!("../../pipelines/calibration/all-mpnet-base-v2.safetensors");
pub const BUILT_IN_ENCODER: &str = "sentence-transformers/all-mpnet-base-v2";

pub struct CalibrationFile(pub Calibration);

/// The cells of a symmetric matrix that are stored.
fn triangle(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

fn tensor<D: Dimension>(file: &SafeTensors, name: &str) -> Option<Array<f64, D>> {
    let view = file
        .tensor(name)
        .ok()
        .filter(|it| it.dtype() == Dtype::F16)?;
    let values = Vec::from_iter(
        view.data()
            .as_chunks()
            .0
            .iter()
            .map(|&it| f16::from_le_bytes(it).to_f64()),
    );
    let values = Some(values).filter(|it| it.iter().all(|value| value.is_finite()))?;
    ArrayD::from_shape_vec(view.shape(), values)
        .ok()?
        .into_dimensionality()
        .ok()
}

fn decode(file: &SafeTensors) -> Option<Calibration> {
    let (vector, matrix) = (
        |name| tensor::<ndarray::Ix1>(file, name),
        |name| tensor::<ndarray::Ix2>(file, name),
    );
    let (centre, constant) = (vector("centre")?, vector("constant")?);
    let (basis, linear, packed, silent) = (
        matrix("basis")?,
        matrix("linear")?,
        matrix("quadratic")?,
        matrix("silent")?,
    );
    let (dimensions, factors, components) = (centre.len(), constant.len(), basis.ncols());
    let agree = dimensions * factors > 0
        && [&basis, &linear, &silent]
            .iter()
            .all(|it| it.nrows() == dimensions)
        && linear.ncols() == factors
        && packed.dim() == (factors, components * (components + 1) / 2);
    let mut quadratic = agree.then(|| Array3::zeros((factors, components, components)))?;
    for (mut form, cells) in quadratic.outer_iter_mut().zip(packed.rows()) {
        for ((row, column), &value) in triangle(components).zip(cells) {
            (form[(row, column)], form[(column, row)]) = (value, value);
        }
    }
    let pairs = match vector("pair_link")?.to_vec()[..] {
        [slope @ 0.0..=1.0, a, b, c] if a.min(b).min(c) >= 0.0 => PairLink {
            slope,
            reach: [a, b, c],
        },
        _ => return None,
    };
    let scales = match vector("scale_link")?.to_vec()[..] {
        [intercept, slope, reach @ 0.0..=f64::MAX] => Some(ScaleLink {
            intercept,
            slope,
            reach,
        }),
        [] => None,
        _ => return None,
    };
    let loadings = LoadingModel {
        centre,
        basis,
        constant,
        linear,
        quadratic,
    };
    Some(Calibration {
        loadings,
        silent,
        pairs,
        scales,
    })
}

impl Format for CalibrationFile {
    const NAME: &'static str = "calibration";
    const EXTENSION: &'static str = "safetensors";
    const IS_MATRIX: bool = true;

    fn read(bytes: &[u8], _: &str) -> Result<Self, AnyError> {
        let refusal = || {
            DataError::Whole("this is no calibration, or it is damaged; give the calibration.safetensors of a `calibrate` stage".into())
        };
        Ok(Self(parsing(|| {
            SafeTensors::deserialize(bytes)
                .ok()
                .and_then(|file| decode(&file))
                .ok_or_else(refusal)
        })?))
    }

    fn write(&self) -> Result<Vec<u8>, AnyError> {
        let Calibration {
            loadings,
            silent,
            pairs,
            scales,
        } = &self.0;
        let (factors, components, _) = loadings.quadratic.dim();
        let cells = Vec::from_iter(triangle(components));
        let packed = Array2::from_shape_fn((factors, cells.len()), |(factor, at)| {
            loadings.quadratic[(factor, cells[at].0, cells[at].1)]
        });
        let scale_link = Array::from_iter(
            scales
                .iter()
                .flat_map(|it| [it.intercept, it.slope, it.reach]),
        );
        let pair_link = arr1(&[pairs.slope, pairs.reach[0], pairs.reach[1], pairs.reach[2]]);
        let tensors = [
            ("centre", loadings.centre.view().into_dyn()),
            ("basis", loadings.basis.view().into_dyn()),
            ("constant", loadings.constant.view().into_dyn()),
            ("linear", loadings.linear.view().into_dyn()),
            ("quadratic", packed.view().into_dyn()),
            ("silent", silent.view().into_dyn()),
            ("pair_link", pair_link.view().into_dyn()),
            ("scale_link", scale_link.view().into_dyn()),
        ];
        let bytes = tensors.each_ref().map(|(_, values)| {
            Vec::from_iter(
                values
                    .iter()
                    .flat_map(|&it| f16::from_f64(it).to_le_bytes()),
            )
        });
        let views = tensors.iter().zip(&bytes).map(|((name, values), bytes)| {
            Ok((
                *name,
                TensorView::new(Dtype::F16, values.shape().to_vec(), bytes)?,
            ))
        });
        Ok(safetensors::serialize(
            views.collect::<Result<Vec<_>, AnyError>>()?,
            None,
        )?)
    }
}

//! DeBERTa's disentangled attention for one head of one text: content to content, and each to the other's position.

use super::linear::{sum, vectorised};

/// Rows of `width` values, `stride` apart.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub count: usize,
    pub stride: usize,
    pub width: usize,
}

impl Rows<'_> {
    fn window(self, from: usize, count: usize) -> Self {
        Self { values: &self.values[from * self.stride..], count, ..self }
    }

    fn fits(&self) -> bool {
        self.count > 0 && self.values.len() >= (self.count - 1) * self.stride + self.width
    }
}

pub struct Head<'a> {
    /// There may be fewer queries than keys: the last layer needs only the first token.
    pub queries: Rows<'a>,
    pub keys: Rows<'a>,
    pub values: Rows<'a>,
    pub position_queries: Rows<'a>,
    pub position_keys: Rows<'a>,
    /// The position row for each distance from -(longest - 1) to longest - 1.
    pub buckets: &'a [usize],
}

impl Head<'_> {
    /// One row of `width` values for each query.
    pub fn attend(&self) -> Vec<f32> {
        let (queries, keys, centre) = (self.queries.count, self.keys.count, self.buckets.len() / 2);
        let (first, last) = (self.buckets[centre + 1 - keys], self.buckets[centre + queries - 1]);
        let span = last - first + 1;
        let mut scores = product(self.queries, self.keys, true);
        let to_position = product(self.queries, self.position_keys.window(first, span), true);
        let from_position = product(self.keys, self.position_queries.window(first, span), true);
        let scale = (3.0 * self.keys.width as f32).sqrt().recip();
        for (query, row) in scores.chunks_mut(keys).enumerate() {
            for (key, score) in row.iter_mut().enumerate() {
                let bucket = self.buckets[centre + query - key] - first;
                *score = (*score + to_position[query * span + bucket] + from_position[key * span + bucket]) * scale;
            }
            softmax(row);
        }
        product(Rows { values: &scores, count: queries, stride: keys, width: keys }, self.values, false)
    }
}

fn product(left: Rows, right: Rows, transposed: bool) -> Vec<f32> {
    let (depth, columns) = if transposed { (right.width, right.count) } else { (right.count, right.width) };
    assert!(left.fits() && right.fits() && left.width == depth);
    let (down, across) = if transposed { (1, right.stride as isize) } else { (right.stride as isize, 1) };
    let mut out = vec![0.0; left.count * columns];
    // SAFETY: the shapes and strides were just checked against the slices.
    unsafe {
        let (result, one, other) = (out.as_mut_ptr(), left.values.as_ptr(), right.values.as_ptr());
        gemm::gemm(
            left.count,
            columns,
            depth,
            result,
            1,
            columns as isize,
            false,
            one,
            1,
            left.stride as isize,
            other,
            across,
            down,
            0.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
    out
}

pub fn softmax(row: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            let largest = row.iter().fold(f32::MIN, |largest, value| if *value > largest { *value } else { largest });
            row.iter_mut().for_each(|value| *value = exp(*value - largest));
            let inverse = sum(row, |value| value).recip();
            row.iter_mut().for_each(|value| *value *= inverse);
        },
    );
}

/// For x ≤ 0, to six digits, in a form that vectorises.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    let power = if x < -80.0 { -80.0 } else { x } * std::f32::consts::LOG2_E;
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let series = 1.0
        + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0 + rest * (1.0 / 120.0 + rest / 720.0)))));
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

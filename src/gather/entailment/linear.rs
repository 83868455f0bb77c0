//! A dense layer in 16-bit integers, which x86 multiplies twice as fast as floats and reads from half the memory.
//!
//! Each row is scaled to a fixed length, so by Cauchy–Schwarz no dot product overflows 32 bits. That
//! leaves about 11 bits a value, and the sums are exact, so every CPU gives the same answer.

use rayon::prelude::*;

/// Just under the square root of 2³¹, with room for rounding.
const ROW_LENGTH: f32 = 46_000.0;
/// Outputs computed together: four AVX-512 registers.
const PANEL: usize = 64;
/// Input rows computed together.
const ROWS: usize = 6;

type Tile = [[i32; PANEL]; ROWS];

/// The weights of one pair of inputs for one panel of outputs.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Pairs([[i16; 2]; PANEL]);

pub struct Linear {
    inputs: usize,
    pub outputs: usize,
    panels: Vec<Pairs>,
    scales: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// `weights` has one row of `inputs` values for each output.
    pub fn new(weights: &[f32], bias: Vec<f32>) -> anyhow::Result<Self> {
        let outputs = bias.len();
        anyhow::ensure!(
            outputs > 0 && !weights.is_empty() && weights.len().is_multiple_of(2 * outputs),
            "a layer has an unexpected shape"
        );
        let inputs = weights.len() / outputs;
        let (values, scales) = quantise(weights, inputs);
        let mut panels = vec![Pairs([[0; 2]; PANEL]); outputs.div_ceil(PANEL) * inputs / 2];
        panels.par_chunks_mut(inputs / 2).zip(values[..weights.len()].par_chunks(PANEL * inputs)).for_each(
            |(panel, rows)| {
                for (column, row) in rows.chunks(inputs).enumerate() {
                    panel.iter_mut().zip(row.as_chunks().0).for_each(|(pairs, pair)| pairs.0[column] = *pair);
                }
            },
        );
        Ok(Self { inputs, outputs, panels, scales, bias })
    }

    pub fn apply(&self, input: &[f32]) -> Vec<f32> {
        let (values, row_scales) = quantise(input, self.inputs);
        let mut output = vec![0.0; row_scales.len() * self.outputs];
        // A thread takes whole panels, so that each weight is fetched from memory once.
        let mut by_panel: Vec<Vec<&mut [f32]>> =
            (0..self.outputs.div_ceil(PANEL)).map(|_| Vec::with_capacity(row_scales.len())).collect();
        for row in output.chunks_mut(self.outputs) {
            by_panel.iter_mut().zip(row.chunks_mut(PANEL)).for_each(|(panel, part)| panel.push(part));
        }
        by_panel.into_par_iter().zip(self.panels.par_chunks(self.inputs / 2)).enumerate().for_each(
            |(index, (mut parts, panel))| {
                let (scales, bias) = (&self.scales[index * PANEL..], &self.bias[index * PANEL..]);
                for ((rows, parts), row_scales) in
                    values.chunks(ROWS * self.inputs).zip(parts.chunks_mut(ROWS)).zip(row_scales.chunks(ROWS))
                {
                    let tile = multiply(rows, panel);
                    for ((part, sums), row_scale) in parts.iter_mut().zip(&tile).zip(row_scales) {
                        for (((out, sum), scale), bias) in part.iter_mut().zip(sums).zip(scales).zip(bias) {
                            *out = *sum as f32 * (row_scale * scale) + bias;
                        }
                    }
                }
            },
        );
        output
    }
}

/// The values, padded with zero rows to a multiple of `ROWS`, and each row's scale.
fn quantise(matrix: &[f32], width: usize) -> (Vec<i16>, Vec<f32>) {
    let mut values = vec![0i16; (matrix.len() / width).next_multiple_of(ROWS) * width];
    let scale_row = |(row, values): (&[f32], &mut [i16])| {
        vectorised(
            #[inline(always)]
            || {
                let length = sum(row, |value| value * value).sqrt();
                let largest = f32::from_bits(row.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0));
                let scale = (length / ROW_LENGTH).max(largest / 32_000.0).max(f32::MIN_POSITIVE);
                let inverse = scale.recip();
                // Adding 1.5 × 2²³ leaves the rounded integer in the low bits, and vectorises where `as` does not.
                values
                    .iter_mut()
                    .zip(row)
                    .for_each(|(out, value)| *out = (value * inverse + 12_582_912.0).to_bits() as i16);
                scale
            },
        )
    };
    let scales = matrix.par_chunks(width).zip(values.par_chunks_mut(width)).with_min_len(16).map(scale_row).collect();
    (values, scales)
}

/// Compiles `work` for the widest vectors that this CPU has.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// In sixteen lanes, since the compiler may not reorder a sum of floats.
#[inline(always)]
pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for chunk in chunks {
        for lane in 0..16 {
            lanes[lane] += term(chunk[lane]);
        }
    }
    lanes.into_iter().chain(rest.iter().map(|value| term(*value))).sum()
}

fn multiply(rows: &[i16], panel: &[Pairs]) -> Tile {
    assert_eq!(rows.len(), ROWS * 2 * panel.len());
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the CPU has the instructions, and the lengths were just checked.
    unsafe {
        if is_x86_feature_detected!("avx512vnni") {
            return x86::multiply_avx512(rows, panel);
        }
        if is_x86_feature_detected!("avx2") {
            return x86::multiply_avx2(rows, panel);
        }
    }
    multiply_anywhere(rows, panel)
}

fn multiply_anywhere(rows: &[i16], panel: &[Pairs]) -> Tile {
    let mut tile = [[0; PANEL]; ROWS];
    for (sums, row) in tile.iter_mut().zip(rows.chunks(2 * panel.len())) {
        for ([first, second], pairs) in row.as_chunks().0.iter().zip(panel) {
            for (sum, [one, other]) in sums.iter_mut().zip(&pairs.0) {
                *sum += i32::from(*first) * i32::from(*one) + i32::from(*second) * i32::from(*other);
            }
        }
    }
    tile
}

/// Written out row by row, so that the sums stay in registers at any level of optimisation.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{PANEL, Pairs, ROWS, Tile};
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx512f,avx512vnni")]
    pub unsafe fn multiply_avx512(rows: &[i16], panel: &[Pairs]) -> Tile {
        let (inputs, stride) = (rows.as_ptr().cast::<i32>(), panel.len());
        let mut sums = [[_mm512_setzero_si512(); 4]; ROWS];
        // SAFETY: `rows` holds ROWS × stride pairs, and a `Pairs` is four registers.
        unsafe {
            for (at, pairs) in panel.iter().enumerate() {
                let weights = *std::ptr::from_ref(pairs).cast::<[__m512i; 4]>();
                macro_rules! add_rows { ($($row:literal)*) => { $(
                    let input = _mm512_set1_epi32(inputs.add($row * stride + at).read_unaligned());
                    let [a, b, c, d] = sums[$row];
                    sums[$row] = [
                        _mm512_dpwssd_epi32(a, input, weights[0]),
                        _mm512_dpwssd_epi32(b, input, weights[1]),
                        _mm512_dpwssd_epi32(c, input, weights[2]),
                        _mm512_dpwssd_epi32(d, input, weights[3]),
                    ];
                )* } }
                add_rows!(0 1 2 3 4 5);
            }
            std::mem::transmute(sums)
        }
    }

    #[target_feature(enable = "avx2")]
    pub unsafe fn multiply_avx2(rows: &[i16], panel: &[Pairs]) -> Tile {
        let (inputs, stride) = (rows.as_ptr().cast::<i32>(), panel.len());
        let mut tile = [[0; PANEL]; ROWS];
        // SAFETY: as above; a `Pairs` is four groups of two registers.
        unsafe {
            for group in 0..4 {
                let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
                for (at, pairs) in panel.iter().enumerate() {
                    let weights = *std::ptr::from_ref(pairs).cast::<[__m256i; 2]>().add(group);
                    macro_rules! add_rows { ($($row:literal)*) => { $(
                        let input = _mm256_set1_epi32(inputs.add($row * stride + at).read_unaligned());
                        let [a, b] = sums[$row];
                        sums[$row] = [_mm256_add_epi32(a, _mm256_madd_epi16(input, weights[0])), _mm256_add_epi32(b, _mm256_madd_epi16(input, weights[1]))];
                    )* } }
                    add_rows!(0 1 2 3 4 5);
                }
                for (row, sums) in tile.iter_mut().zip(sums) {
                    row[group * 16..][..16].copy_from_slice(&std::mem::transmute::<[__m256i; 2], [i32; 16]>(sums));
                }
            }
        }
        tile
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wavy(count: usize, step: f32) -> Vec<f32> {
        (0..count).map(|index| (index as f32 * step).sin() * (1 + index % 7) as f32).collect()
    }

    #[test]
    fn agrees_with_floats_even_where_rows_are_parallel() {
        let weights = wavy(70 * 96, 0.37);
        let input = [wavy(6 * 96, 1.91), weights[..96].to_vec()].concat();
        let output = Linear::new(&weights, vec![0.5; 70]).unwrap().apply(&input);
        for (index, got) in output.iter().enumerate() {
            let exact: f32 = input[index / 70 * 96..][..96]
                .iter()
                .zip(&weights[index % 70 * 96..])
                .map(|(one, other)| one * other)
                .sum();
            assert!((got - exact - 0.5).abs() < 0.1, "{got} against {exact}");
        }
    }

    #[test]
    fn every_kernel_gives_the_same_sums() {
        let layer = Linear::new(&wavy(64 * 32, 0.7), vec![0.0; 64]).unwrap();
        let (rows, _) = quantise(&wavy(6 * 32, 1.3), 32);
        assert_eq!(multiply(&rows, &layer.panels), multiply_anywhere(&rows, &layer.panels));
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            assert_eq!(unsafe { x86::multiply_avx2(&rows, &layer.panels) }, multiply_anywhere(&rows, &layer.panels));
        }
    }
}

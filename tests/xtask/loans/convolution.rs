//! The convolution that the boards run: its inputs, and what real arithmetic makes of them.

use anyhow::{Result, ensure};
use dlport_std::host::{Call, Region};
use dlport_std::loan::Quantisation;
use dlport_std::{DType, Tensor, View};

pub const HEIGHT: usize = 18;
pub const WIDTH: usize = 36;
pub const KERNELS: usize = 4;
const CHANNELS: usize = 3;
const SIZE: usize = 3;
const TAPS: usize = SIZE * SIZE * CHANNELS;
pub const OUTPUT_SHAPE: [usize; 3] = [HEIGHT - SIZE + 1, WIDTH - SIZE + 1, KERNELS];

/// A scale and a zero point. Scales are powers of two, so that both sides are exact.
type Affine = (f32, i32);

const KERNEL: Affine = (1.0 / 64.0, 2);
pub const OUTPUT: Affine = (1.0 / 16.0, -7);

fn quantisation((scale, zero_point): Affine) -> Option<Quantisation> {
    Some(Quantisation::new(scale, zero_point))
}

fn real(stored: i8, (scale, zero_point): Affine) -> f64 {
    f64::from(scale) * f64::from(i32::from(stored) - zero_point)
}

/// Two banks of kernels, with a bias for each kernel. The very first finds edges.
pub struct Weights {
    pub kernels: Tensor,
    pub bias: Tensor,
}

impl Weights {
    pub fn new(region: &Region) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut kernels = [(); 2 * KERNELS * TAPS].map(|()| random.i8(..));
        let mut bias = [(); 2 * KERNELS].map(|()| random.i32(-5000..5000));
        for (tap, weight) in kernels[..TAPS].iter_mut().enumerate() {
            *weight = KERNEL.1 as i8 + if tap / CHANNELS == 4 { 96 } else { -12 };
        }
        bias[0] = 0;
        let shape = [2, KERNELS, SIZE, SIZE, CHANNELS];
        Ok(Self {
            kernels: region.copy_of(&View::from_slice(&kernels, &shape)?)?,
            bias: region.copy_of(&View::from_slice(&bias, &[2, KERNELS])?)?,
        })
    }
}

/// One image, with the bank of weights that it goes through.
pub struct Job {
    pub image: Tensor,
    affine: Affine,
    kernels: Tensor,
    bias: Tensor,
}

impl Job {
    /// Job 0 is a picture of a ring. The others are noise, and odd ones are planar and mirrored.
    pub fn new(region: &Region, weights: &Weights, number: usize) -> Result<Self> {
        let mut image = match number % 2 {
            0 => region.zeros(DType::I8, &[HEIGHT, WIDTH, CHANNELS])?,
            _ => (region.zeros(DType::I8, &[CHANNELS, HEIGHT, WIDTH])?)
                .permute(&[1, 2, 0])?
                .flip(1)?,
        };
        let mut random = fastrand::Rng::with_seed(number as u64);
        for (index, value) in image.view_mut::<i8>()?.iter_mut().enumerate() {
            let pixel = index / CHANNELS;
            let y = (pixel / WIDTH) as f32 - (HEIGHT - 1) as f32 / 2.0;
            let x = (pixel % WIDTH) as f32 - (WIDTH - 1) as f32 / 2.0;
            *value = match (number, y.hypot(x / 2.0)) {
                (0, 2.0..7.0) => random.i8(100..104),
                (0, _) => random.i8(-104..-100),
                _ => random.i8(..),
            };
        }
        Ok(Self {
            image,
            affine: (1.0 / (128 << (number % 3)) as f32, 5 - 3 * number as i32),
            kernels: weights.kernels.select(0, number % 2)?,
            bias: weights.bias.select(0, number % 2)?,
        })
    }

    pub fn call(&self, operation: &str, output: Tensor) -> Call {
        Call::new(operation.as_bytes())
            .read(&self.image, quantisation(self.affine))
            .read(&self.kernels, quantisation(KERNEL))
            .read(&self.bias, None)
            .write(output, quantisation(OUTPUT))
    }

    /// Dequantises, convolves and quantises again.
    pub fn expected(&self) -> Result<Vec<i8>> {
        let (image, kernels) = (self.image.to_vec::<i8>()?, self.kernels.to_vec::<i8>()?);
        let bias = self.bias.to_vec::<i32>()?;
        let value = |index: usize| {
            let (pixel, k) = (index / KERNELS, index % KERNELS);
            let (y, x) = (pixel / OUTPUT_SHAPE[1], pixel % OUTPUT_SHAPE[1]);
            let mut sum = f64::from(bias[k]) * f64::from(self.affine.0 * KERNEL.0);
            for tap in 0..TAPS {
                let (row, within) = (tap / (SIZE * CHANNELS), tap % (SIZE * CHANNELS));
                let seen = image[((y + row) * WIDTH + x) * CHANNELS + within];
                sum += real(seen, self.affine) * real(kernels[k * TAPS + tap], KERNEL);
            }
            ((sum / f64::from(OUTPUT.0)).round() + f64::from(OUTPUT.1)) as i8
        };
        Ok((0..OUTPUT_SHAPE.iter().product()).map(value).collect())
    }
}

pub fn compare(output: &Tensor, expected: &[i8]) -> Result<()> {
    let found = output.to_vec::<i8>()?;
    ensure!(found.len() == expected.len(), "{} values", found.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        ensure!(
            found == expected,
            "value {index} is {found}, not {expected}"
        );
    }
    Ok(())
}

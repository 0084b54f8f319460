//! Decimal times as whole ticks, so that all scheduling is exact integer arithmetic.

use crate::graph::Time;

/// A file's times add up to at most this many ticks unless they are whole, so each prints exactly as a double.
const EXACT_TICKS: f64 = 1e15;
/// Times that no tick divides are rounded to about this fraction of their sum.
const ROUNDED_TICKS: f64 = 1e12;
const MAX_DECIMALS: u32 = 18;

/// What one tick of a graph stands for. The default is a plain count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// A tick is 10 to the minus this.
    decimals: u32,
    /// Whether times are seconds, and not a unit that the file leaves open.
    pub seconds: bool,
    /// Whether some times were rounded up to a whole tick.
    pub rounded: bool,
}

impl Unit {
    /// The longest tick that divides all `times`, or else a short one to round up to.
    pub(crate) fn fitting(times: impl Iterator<Item = f64> + Clone, seconds: bool) -> Self {
        let total: f64 = times.clone().sum();
        let within = |ticks: f64| {
            let units = (0..=MAX_DECIMALS).map(move |decimals| Self { decimals, seconds, rounded: false });
            units.take_while(move |unit| unit.decimals == 0 || unit.scaled(total) <= ticks)
        };
        within(EXACT_TICKS)
            .find(|unit| times.clone().all(|time| is_whole(unit.scaled(time))))
            .unwrap_or_else(|| Self { rounded: true, ..within(ROUNDED_TICKS).last().unwrap_or_default() })
    }

    fn per_unit(self) -> Time {
        Time::pow(10, self.decimals)
    }

    fn scaled(self, time: f64) -> f64 {
        time * self.per_unit() as f64
    }

    pub(crate) fn ticks(self, time: f64) -> Time {
        let scaled = self.scaled(time);
        (if is_whole(scaled) { scaled.round() } else { scaled.ceil() }) as Time
    }

    /// `ticks` as an exact decimal number without trailing zeros.
    pub fn number(self, ticks: Time) -> String {
        let (whole, fraction) = (ticks / self.per_unit(), ticks % self.per_unit());
        if fraction == 0 {
            return whole.to_string();
        }
        let digits = format!("{fraction:0width$}", width = self.decimals as usize);
        format!("{whole}.{}", digits.trim_end_matches('0'))
    }

    /// The number, and its unit if that is known.
    pub fn show(self, ticks: Time) -> String {
        self.number(ticks) + if self.seconds { " s" } else { "" }
    }
}

/// Whole but for the error of a few floating-point operations.
fn is_whole(value: f64) -> bool {
    (value - value.round()).abs() <= 2.0 * f64::EPSILON * value
}

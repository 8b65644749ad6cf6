//! The shape of a nest without reductions.

use recanon_tape::{Size, gcd};

use super::{MOST_UNROLLED, Machine, doubled, power_below};
use crate::shape::{BLOCK, MapShape, Tile};
use crate::survey::{Access, Survey};

/// With so many updates for each element, atomics wait for each other.
const CROWDED: i64 = 256;

impl Machine {
    pub(crate) fn map(&self, survey: &Survey, count: Size) -> MapShape {
        let natural = survey.natural_lanes();
        let least = if survey.weights() > 1 { 4 * natural } else { natural };
        let elements = self.elements(survey, count, least);
        if let Some(turn) = survey.transposition().filter(|_| elements > 1) {
            let area = (4 * elements).min(32).min(power_below(MOST_UNROLLED / survey.cost.max(1)));
            let [natural, area] = [natural, area].map(|it| doubled(it, self.tuning.rows.min(0)));
            let lanes =
                gcd(gcd(turn.inner_size, turn.step), if survey.is_scatter { 1 } else { natural.min(area) })
                    .fixed();
            let chunks = gcd(turn.size, (area / lanes).min(16 / turn.element_size)).fixed();
            // A warp should touch whole sectors on both sides.
            let run = if lanes > 2 { 64 } else { 32 };
            let abreast = (turn.size / chunks).power_above().min(run / (chunks * turn.element_size)).min(8);
            // A short run is taken whole, so that no thread is idle.
            let abreast =
                if turn.size / chunks < abreast * 3 / 2 { turn.size / chunks } else { abreast }.fixed();
            let band = power_below(BLOCK / abreast);
            let has_bands = turn.step / lanes >= 16 * band && turn.size > chunks * abreast;
            let band = (has_bands && !self.tuning.without_bands).then_some(band);
            return MapShape::new(
                lanes,
                chunks,
                Some(Tile { step: turn.step, size: turn.size, abreast, band }),
            );
        }
        let suits = |lanes: i64| {
            // Misaligned neighbours are loaded one by one, which is worth it only for a few.
            let fits =
                |it: &Access| survey.alignment(it, lanes).is_some_and(|is_aligned| is_aligned || lanes <= 4);
            match survey.is_scatter {
                true => {
                    lanes == 4 && survey.accesses.iter().all(|it| survey.alignment(it, lanes) == Some(true))
                }
                // So few loads hardly matter.
                false if 8.0 * survey.bytes(|it| it.is_load) < survey.bytes(|_| true) => true,
                false => 2.0 * survey.bytes(|it| it.is_load && fits(it)) >= survey.bytes(|it| it.is_load),
            }
        };
        let widest = [8, 4, 2]
            .into_iter()
            .find(|&lanes| lanes <= natural.min(elements) && count % lanes == 0 && suits(lanes));
        let lanes = widest.unwrap_or(1);
        if survey.crowding > 1 && elements > 1 && (survey.crowding >= CROWDED) != self.tuning.flips_combining
        {
            let most =
                doubled(4, self.tuning.elements).min(power_below(MOST_UNROLLED / lanes / survey.cost.max(1)));
            return MapShape {
                combines: true,
                ..MapShape::new(lanes, gcd(count / lanes, most).fixed(), None)
            };
        }
        MapShape::new(lanes, gcd(count / lanes, (elements / lanes).clamp(1, 8)).fixed(), None)
    }
}

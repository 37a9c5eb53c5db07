//! A paired betting race (Waudby-Smith and Ramdas): which model is within the MDE of the best?
//!
//! All models take the cases in one order. One model *covers* another once betting on their differences, with the MDE as
//! a head start, has multiplied a stake by (models - 1) / alpha. A model that is more than the MDE behind the best
//! covers it with a chance of at most alpha / (models - 1), however often one looks.

use super::basics::ALPHA;

/// How often two leading models disagree on a case. It sets how boldly to bet, and has no bearing on the guarantee.
const TYPICAL_DISAGREEMENT: f64 = 0.16;
/// How the wealth is split among four stakes. Most is on large ones, which settle most pairs soonest.
/// The smallest stake serves models that disagree often.
const SHARES: [f64; 4] = [0.08, 0.3, 0.37, 0.25];
/// The stakes for showing that a model is better, which is a bet with no head start.
const LEAD_STAKES: [f64; 4] = [0.05, 0.15, 0.35, 0.7];

pub struct Race {
    mde: f64,
    stakes: [f64; 4],
    /// For each model, its score on each case so far.
    scores: Vec<Vec<RaceScore>>,
    pairs: Vec<Vec<PairedBets>>,
    withdrawn: Vec<bool>,
}

/// A model's score on one case, in two forms. Its errors must not count in a rival's favour, and it must not win by
/// crashing on the hard cases either.
#[derive(Debug, Clone, Copy, Default)]
pub struct RaceScore {
    /// The mean of the runs that have a score. Rivals are compared with this.
    pub observed: Option<f64>,
    /// The mean with errors counted as failures. The model's own claims rest on this.
    pub at_worst: Option<f64>,
}

/// The differences between one model's scores and another's, and the two bets on them.
#[derive(Clone, Default)]
struct PairedBets {
    n: f64,
    sum: f64,
    sum_of_squares: f64,
    cover: Wealth,
    lead: Wealth,
}

#[derive(Clone, Default)]
struct Wealth {
    log_growth: [f64; 4],
    has_won: bool,
}

impl Wealth {
    /// `gain` is at least -1, and on average at most 0 if the claim is false.
    fn bet(&mut self, gain: f64, stakes: [f64; 4], target: f64) {
        self.log_growth.iter_mut().zip(stakes).for_each(|(growth, stake)| *growth += (stake * gain).ln_1p());
        self.has_won |=
            self.log_growth.iter().zip(SHARES).map(|(growth, share)| share * growth.exp()).sum::<f64>()
                >= target;
    }
}

impl Race {
    pub fn new(models: usize, mde: f64) -> Self {
        let for_equals = (mde * (1.0 - mde) / (TYPICAL_DISAGREEMENT + mde * mde)).min(0.4);
        let bolder = |times: i32| 1.0 - (1.0 - for_equals).powi(times);
        Self {
            mde,
            stakes: [for_equals / 3.0, for_equals, bolder(2), bolder(4)],
            scores: vec![vec![]; models],
            pairs: vec![vec![PairedBets::default(); models]; models],
            withdrawn: vec![false; models],
        }
    }

    /// Estimates how many cases it takes to cover a model that is equally good.
    pub fn typical_length(models: usize, mde: f64) -> usize {
        (2.0 * (TYPICAL_DISAGREEMENT + mde * mde) * target(models).ln() / (mde * mde)).ceil() as usize
    }

    /// Adds a model's score on its next case.
    pub fn push(&mut self, model: usize, score: RaceScore) {
        let (case, models) = (self.scores[model].len(), self.scores.len());
        self.scores[model].push(score);
        for other in (0..models).filter(|other| *other != model) {
            let Some(&theirs) = self.scores[other].get(case) else { continue };
            for (pair, first, second) in [((model, other), score, theirs), ((other, model), theirs, score)] {
                let Some(difference) =
                    first.at_worst.zip(second.observed).map(|(first, second)| first - second)
                else {
                    continue;
                };
                let pair = &mut self.pairs[pair.0][pair.1];
                (pair.n, pair.sum, pair.sum_of_squares) =
                    (pair.n + 1.0, pair.sum + difference, pair.sum_of_squares + difference.powi(2));
                pair.cover.bet((difference + self.mde) / (1.0 - self.mde), self.stakes, target(models));
                pair.lead.bet(difference, LEAD_STAKES, target(models) * models as f64);
            }
        }
    }

    pub fn withdraw(&mut self, model: usize) {
        self.withdrawn[model] = true;
    }

    pub fn has_withdrawn(&self, model: usize) -> bool {
        self.withdrawn[model]
    }

    /// Returns a model that covers all the others, or else the one whose worst paired difference is highest.
    pub fn leader(&self) -> Option<usize> {
        let rank = |model: &usize| (self.covers_all(*model), self.worst_difference(*model));
        let contenders =
            self.remaining().filter(|model| self.scores[*model].iter().any(|score| score.observed.is_some()));
        contenders.rev().max_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("scores are numbers"))
    }

    pub fn covers_all(&self, model: usize) -> bool {
        self.uncovered(model).next().is_none()
    }

    /// The models whose next scores could settle the race.
    pub fn wanted(&self) -> Vec<usize> {
        match self.leader() {
            Some(leader) if self.covers_all(leader) && self.scores.len() > 1 => vec![],
            Some(leader) => self.uncovered(leader).chain([leader]).collect(),
            None => self.remaining().collect(),
        }
    }

    /// Whether the model is shown to be better than the other. Among equal models, any such claim has a chance of at most alpha.
    pub fn is_ahead(&self, model: usize, other: usize) -> bool {
        self.pairs[model][other].lead.has_won
    }

    /// Whether the model's paired differences put it within the MDE of every other, proven or not.
    pub fn looks_within_mde(&self, model: usize) -> bool {
        !self.withdrawn[model] && (self.covers_all(model) || self.worst_difference(model) >= -self.mde - 1e-9)
    }

    /// Estimates how many more cases the model needs to cover the rest, if they go like the earlier ones.
    pub fn cases_to_settle(&self, model: usize) -> Option<usize> {
        let to_cover = |other: usize| {
            let pair = &self.pairs[model][other];
            let lead = pair.sum / pair.n;
            let (gain, square) =
                (lead + self.mde, pair.sum_of_squares / pair.n + self.mde * (2.0 * lead + self.mde));
            let with_stake = |index: usize| {
                let stake = self.stakes[index] / (1.0 - self.mde);
                let growth = stake * gain - stake * stake * square / 2.0;
                let to_go = (target(self.scores.len()) / SHARES[index]).ln() - pair.cover.log_growth[index];
                (growth > 0.0).then(|| (to_go / growth).ceil().max(1.0) as usize)
            };
            (0..SHARES.len()).filter_map(with_stake).min()
        };
        self.uncovered(model).map(to_cover).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    fn remaining(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.scores.len()).filter(|model| !self.withdrawn[*model])
    }

    fn uncovered(&self, model: usize) -> impl Iterator<Item = usize> {
        self.remaining().filter(move |other| *other != model && !self.pairs[model][*other].cover.has_won)
    }

    fn worst_difference(&self, model: usize) -> f64 {
        let shared = self.remaining().map(|other| &self.pairs[model][other]).filter(|pair| pair.n > 0.0);
        shared.map(|pair| pair.sum / pair.n).reduce(f64::min).unwrap_or(0.0)
    }
}

fn target(models: usize) -> f64 {
    (models.max(2) - 1) as f64 / ALPHA
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scores are independent coin flips, which is the most that models can disagree.
    fn run(rates: &[f64], cases: usize, random: &mut fastrand::Rng) -> Race {
        let mut race = Race::new(rates.len(), 0.1);
        while let Some(model) = race
            .wanted()
            .into_iter()
            .min_by_key(|model| race.scores[*model].len())
            .filter(|model| race.scores[*model].len() < cases)
        {
            let score = Some(f64::from(random.f64() < rates[model]));
            race.push(model, RaceScore { observed: score, at_worst: score });
        }
        race
    }

    #[test]
    fn a_model_just_past_the_mde_seldom_wins_and_equals_are_seldom_told_apart() {
        let (mut random, mut wrong, mut resolved, mut told_apart) = (fastrand::Rng::with_seed(6), 0, 0, 0);
        for _ in 0..300 {
            let race = run(&[0.499, 0.499, 0.6], 400, &mut random);
            resolved += usize::from(race.covers_all(2));
            wrong += usize::from(race.covers_all(0) || race.covers_all(1));
            let race = run(&[0.5; 3], 200, &mut random);
            told_apart += usize::from((0..9).any(|pair| race.is_ahead(pair / 3, pair % 3)));
        }
        assert!(
            wrong <= 15 && told_apart <= 15 && resolved >= 270,
            "{wrong}, {told_apart} and {resolved} of 300"
        );
    }
}

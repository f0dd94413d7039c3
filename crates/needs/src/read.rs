//! Reads a product's needs from its attributes, title, category and tags, which count in that order.

use itertools::Itertools;
use standin_core::{
    PackContents, Product,
    input::{NeedRule, NeedSort, parse_flag},
};

use crate::{
    Lexicon, Name, Needs,
    needs::{Caution, Claim, Fit, scale},
    rules::{self, CompiledRule, Setting},
    statements::{Scanned, StatedClaim, fit_values, without_idle_zeros},
    text::Tokens,
};

const SIZE: &str = "size";
/// In these, a `size` cell is a fit even for a product without variants.
const WORN_GOODS: [&str; 2] = ["clothing", "nappies"];
/// The contexts of [`Needs::states_capacity`].
const WITH_CAPACITY: [&str; 2] = ["capacity", "nappies"];

impl Lexicon {
    pub fn read(&self, product: &Product) -> Needs {
        let title = Scanned::new(&self.phrases, product.text().unwrap_or_default());
        let levels = product.category_path().map(|level| Scanned::new(&self.phrases, level)).collect_vec();
        let setting = Setting {
            contexts: title
                .contexts("title")
                .chain(levels.iter().flat_map(|level| level.contexts("category")))
                .collect(),
            category: rules::path(product.category.as_deref().unwrap_or_default()),
        };
        let general = self.general.iter().filter(|rule| rule.condition.holds(&setting)).collect();
        let mut reading = ProductReading { lexicon: self, general, setting, needs: Needs::default() };
        reading.attributes(product);
        reading.title(&title);
        reading.category(&levels);
        reading.tags(product);
        reading.allergens(product);
        reading.finish()
    }

    /// A need as a request names it, such as `Gluten free` or `size=Medium`, as its label. `None` if there is no such need.
    pub fn label(&self, text: &str) -> Option<Name> {
        let Some((name, value)) = text.split_once('=') else {
            return Some(NeedRule::name(text)).filter(|name| self.is_claim(name));
        };
        let name = Some(NeedRule::name(name)).filter(|name| self.is_fit(name))?;
        // A value with a scale, such as `stage:2`, is already in its final form.
        let value = if value.contains(':') {
            NeedRule::name(value)
        } else {
            self.declared_values(&name, value).into_iter().next()?
        };
        Some(compact_str::format_compact!("{name}={value}"))
    }

    /// An attribute's value for a fit: what the fit's phrases make of it, or else the value itself.
    fn declared_values(&self, fit: &str, value: &str) -> Vec<Name> {
        let tokens = Tokens::of_text(value);
        let matches = self.phrases.find_whole(&tokens);
        let (own, traps): (Vec<_>, Vec<_>) = matches
            .iter()
            .filter(|found| found.rule.need == fit && matches!(found.rule.sort, NeedSort::Fit | NeedSort::Off))
            .partition(|found| found.rule.sort == NeedSort::Fit);
        if !traps.is_empty() || tokens.text.trim().is_empty() {
            Vec::new()
        } else if own.is_empty() {
            vec![without_idle_zeros(&tokens.plain()).replace(' ', "").into()]
        } else {
            own.into_iter().flat_map(|found| fit_values(found, &tokens)).collect()
        }
    }
}

struct ProductReading<'a> {
    lexicon: &'a Lexicon,
    setting: Setting<'a>,
    /// The general rules that apply to it.
    general: Vec<&'a CompiledRule>,
    needs: Needs,
}

impl<'a> ProductReading<'a> {
    fn general(&self, sort: NeedSort) -> impl Iterator<Item = &'a CompiledRule> + use<'a> {
        self.general.iter().copied().filter(|rule| rule.sort == sort).collect_vec().into_iter()
    }

    fn has_general(&self, sort: NeedSort, name: &str) -> bool {
        self.general.iter().any(|rule| rule.sort == sort && rule.need == name)
    }

    fn add_claim(&mut self, StatedClaim { name, is_weak }: StatedClaim) {
        let is_weak = (is_weak || self.has_general(NeedSort::Weak, name)) && !self.has_general(NeedSort::Strict, name);
        let excludes = self.lexicon.with_implied(name).into_iter().flat_map(|claim| self.lexicon.excluded_by(claim));
        self.needs.claims.push(Claim { name: name.clone(), is_weak, excludes: excludes.cloned().collect() });
    }

    /// Takes one source's values of the fits that no earlier source has stated.
    fn add_fits<'n>(&mut self, fits: impl IntoIterator<Item = (&'n Name, Name)>, is_declared: bool) {
        let earlier = self.needs.fits.len();
        for (name, value) in fits {
            if self.needs.fits[..earlier].iter().all(|fit| fit.name != *name) {
                self.needs.fits.push(Fit { name: name.clone(), value, is_declared, is_exclusive: false });
            }
        }
    }

    fn add_caution(&mut self, name: &Name) {
        self.needs.cautions.push(Caution { name: name.clone(), is_allergen: self.lexicon.is_allergen(name) });
    }

    fn attributes(&mut self, product: &Product) {
        let lexicon = self.lexicon;
        let mut fits = Vec::new();
        for (key, value) in product.attributes() {
            let by_alias =
                lexicon.attributes.find_whole(&Tokens::of_text(key)).first().map(|found| found.rule.need.clone());
            if let Some(fit) = by_alias.or(Some(NeedRule::name(key)).filter(|name| lexicon.is_fit(name))) {
                fits.push((fit, value));
            } else if let Some(text) = parse_flag(value).map_or(Some(value), |is_set| is_set.then_some(key)) {
                // `vegan=yes` or `diet=vegan`
                for claim in Scanned::new(&lexicon.phrases, text).statements(&self.setting).claims {
                    self.add_claim(claim);
                }
            }
        }
        // In a grocer's catalog, a size that we cannot read is still a pack size.
        if let Some(size) = &product.size
            && (self.setting.is_any_of(&WORN_GOODS) || product.group_id.is_some() || !fits.is_empty())
            && fits.iter().all(|(fit, _)| fit != SIZE)
        {
            fits.push((SIZE.into(), size));
        }
        fits.retain(|(fit, value)| fit != SIZE || PackContents::of_cell(value).is_unknown());
        let values = fits
            .iter()
            .flat_map(|(fit, value)| lexicon.declared_values(fit, value).into_iter().map(move |value| (fit, value)));
        self.add_fits(values, true);
    }

    fn title(&mut self, title: &Scanned) {
        let stated = title.statements(&self.setting);
        stated.claims.into_iter().for_each(|claim| self.add_claim(claim));
        stated.cautions.into_iter().for_each(|name| self.add_caution(name));
        self.add_fits(stated.fits, false);
    }

    fn category(&mut self, levels: &[Scanned]) {
        let mut fits = Vec::new();
        for level in levels {
            let stated = level.statements(&self.setting);
            // A shelf of "Vegan & Vegetarian" goods proves only what all of its claims imply.
            let implied = stated.claims.iter().map(|claim| self.lexicon.with_implied(claim.name));
            let proven = implied
                .reduce(|all, own| all.into_iter().filter(|name| own.contains(name)).collect())
                .unwrap_or_default();
            for &name in &proven {
                if proven.iter().all(|&other| other == name || !self.lexicon.with_implied(other).contains(&name)) {
                    self.add_claim(StatedClaim { name, is_weak: true });
                }
            }
            fits.extend(stated.fits);
        }
        self.add_fits(fits, false);

        for rule in self.general(NeedSort::Claim) {
            self.add_claim(StatedClaim { name: &rule.need, is_weak: rule.has_value("weak") });
        }
        self.general(NeedSort::Caution).for_each(|rule| self.add_caution(&rule.need));
        self.add_fits(self.general(NeedSort::Fit).flat_map(named_values), false);
    }

    fn tags(&mut self, product: &Product) {
        let mut fits = Vec::new();
        for tag in product.tags.iter().flatten() {
            let stated = Scanned::new(&self.lexicon.phrases, tag).statements(&self.setting);
            stated.claims.into_iter().for_each(|claim| self.add_claim(StatedClaim { is_weak: true, ..claim }));
            fits.extend(stated.fits);
        }
        self.add_fits(fits, false);
    }

    fn allergens(&mut self, product: &Product) {
        let Some(entries) = &product.allergens else { return };
        let mut allergens = Vec::new();
        for entry in entries.iter().map(|entry| self.lexicon.allergen(entry)) {
            allergens.extend(entry.certain);
            entry.possible.iter().for_each(|name| self.add_caution(name));
        }
        sort_and_dedup(&mut allergens);
        self.needs.allergens = Some(allergens);
    }

    fn finish(mut self) -> Needs {
        let mut needs = std::mem::take(&mut self.needs);
        needs.states_capacity = self.setting.is_any_of(&WITH_CAPACITY);
        let stated = needs.fits.len();
        for (name, value) in self.general(NeedSort::Default).flat_map(named_values) {
            if needs.fits[..stated].iter().all(|fit| fit.name != *name || scale(&fit.value) != scale(&value)) {
                needs.fits.push(Fit { name: name.clone(), value, is_declared: false, is_exclusive: false });
            }
        }
        for fit in &mut needs.fits {
            let mut rules = self.general(NeedSort::Exclusive).filter(|rule| rule.need == fit.name);
            fit.is_exclusive = rules.any(|rule| rule.values.is_empty() || rule.has_value(&fit.value));
        }
        needs.required_fits = self.general(NeedSort::Required).map(|rule| rule.need.clone()).collect();

        let is_on = |name: &Name| !self.has_general(NeedSort::Off, name);
        needs.claims.retain(|claim| is_on(&claim.name));
        needs.fits.retain(|fit| is_on(&fit.name));
        needs.required_fits.retain(is_on);
        // Vegan bacon holds no pork.
        needs.cautions.retain(|caution| {
            is_on(&caution.name) && needs.claims.iter().all(|claim| !claim.excludes.contains(&caution.name))
        });
        // A declared allergen outweighs a claim to be free of it.
        let is_refuted =
            |claim: &Name| needs.allergens.iter().flatten().any(|name| self.lexicon.excluded_by(claim).contains(name));
        let implied = needs.claims.iter().flat_map(|claim| self.lexicon.with_implied(&claim.name));
        needs.kept_claims = implied.filter(|claim| !is_refuted(claim)).cloned().collect();

        // Of a claim that is made twice, the strict one sorts first and stays.
        needs.claims.sort();
        needs.claims.dedup_by(|later, earlier| later.name == earlier.name);
        sort_and_dedup(&mut needs.kept_claims);
        sort_and_dedup(&mut needs.fits);
        sort_and_dedup(&mut needs.required_fits);
        sort_and_dedup(&mut needs.cautions);
        needs
    }
}

fn named_values(rule: &CompiledRule) -> impl Iterator<Item = (&Name, Name)> {
    rule.values.iter().map(|value| (&rule.need, value.clone()))
}

fn sort_and_dedup<T: Ord>(list: &mut Vec<T>) {
    list.sort_unstable();
    list.dedup();
}

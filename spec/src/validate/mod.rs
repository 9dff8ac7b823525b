//! Checks inputs against lowered schemas, at a cost of at most the schema's size times the input's.
//!
//! A validator that tries a union's branches in turn reads the same part of the input again for each branch, which
//! multiplies at every level of a recursive union. This one visits each value once, with all the schemas that apply
//! to it.

mod alphabet;
mod diagnosis;
mod graph;
mod keywords;
mod marks;
mod misspelling;
mod near_miss;
mod node;
mod numbers;
mod open;
mod order;
mod pattern;
mod repair;
mod slips;
mod types;
mod verdict;
mod walk;
mod wording;

use serde_json::Value;

use crate::schema::Definitions;
use diagnosis::Diagnosis;
use graph::{Graph, Nodes};
use misspelling::Misspellings;
pub use repair::{IsText, Repaired, Spellings, spell};
pub use slips::is_json_text;
use verdict::{Address, Passed, Verdict};
use walk::judge;

/// A schema that is ready to check inputs. Definitions and patterns are prepared when an input first reaches them.
///
/// Give every call the same definitions, and an input whose keys are sorted, as [`Value::sort_all_objects`] leaves them.
pub struct Validator(Graph);

impl Validator {
    /// Prepares the schema itself, and nothing that it refers to.
    pub fn new(schema: &Value) -> Self {
        Self(Graph::new(schema))
    }

    /// Whether the input is valid by the schema.
    pub fn accepts(&self, input: &Value, definitions: &dyn Definitions) -> bool {
        let (verdict, _) = judge::<Passed>(self.nodes(definitions), input, &[]);
        verdict.passes()
    }

    /// A few lines that say why the input is not valid by the schema, or none if it is.
    pub fn problems(&self, input: &Value, definitions: &dyn Definitions) -> Vec<String> {
        let nodes = self.nodes(definitions);
        let (diagnosis, _) = judge::<Diagnosis>(nodes, input, &[]);
        wording::describe(&diagnosis.problems, input, nodes)
    }

    /// A few lines that say why the input of a call must not be sent, or none if it may be.
    ///
    /// Beyond [`Self::problems`], these name each key that is a near miss of a declared one which is absent. The texts
    /// at the JSON pointers of `long_integers` count as integers.
    pub fn refusals(
        &self,
        input: &Value,
        long_integers: &[String],
        definitions: &dyn Definitions,
    ) -> Vec<String> {
        let nodes = self.nodes(definitions);
        let mut addresses: Vec<Address> = long_integers
            .iter()
            .filter_map(|pointer| input.pointer(pointer))
            .map(Address::of)
            .collect();
        addresses.sort_unstable();

        let (misspellings, _) = judge::<Misspellings>(nodes, input, &addresses);
        let mut problems = misspellings.problems(input);
        if !misspellings.passes() {
            let (diagnosis, _) = judge::<Diagnosis>(nodes, input, &addresses);
            problems.extend(diagnosis.problems);
        }
        wording::describe(&problems, input, nodes)
    }

    /// Mends the slips that have only one meaning, and leaves the keys sorted. The input may still be invalid.
    pub fn repair(
        &self,
        input: &mut Value,
        definitions: &dyn Definitions,
        is_text: IsText,
    ) -> Repaired {
        repair::repair(self.nodes(definitions), input, is_text)
    }

    /// The input without the null members that the schema refuses, within the top-level input of this name.
    pub fn without_refused_nulls(
        &self,
        input: &Value,
        name: &str,
        definitions: &dyn Definitions,
    ) -> Value {
        let mut rest = input.clone();
        repair::drop_refused_nulls(self.nodes(definitions), &mut rest, name);
        rest.sort_all_objects();
        rest
    }

    /// The steps that it takes to check, explain and repair the input, for tests of the bound.
    pub fn steps(&self, input: &Value, definitions: &dyn Definitions) -> usize {
        let nodes = self.nodes(definitions);
        let (_, checking) = judge::<Passed>(nodes, input, &[]);
        let (_, explaining) = judge::<Diagnosis>(nodes, input, &[]);
        let repairing = repair::repair(nodes, &mut input.clone(), &|_| false).steps;
        checking + explaining + repairing
    }

    fn nodes<'a>(&'a self, definitions: &'a dyn Definitions) -> Nodes<'a> {
        Nodes {
            graph: &self.0,
            definitions,
        }
    }
}

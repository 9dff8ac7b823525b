//! Tells the model the elements of an XML body, which it gives as text.

use serde_json::Value;

use crate::budget::STEP;
use crate::json::{Members, excerpt};
use crate::openapi::Reader;

/// Past this many bytes, further elements are left out.
const LONGEST: usize = 1_500;
const DEEPEST: usize = 6;

impl<'a> Reader<'a> {
    pub(super) fn describe_xml(&self, schema: &mut Value, media: &'a Value) {
        let Some(written) = media.get("schema") else {
            return;
        };
        let is_list = self
            .scope
            .follow(written)
            .is_ok_and(|raw| raw.get("items").is_some());
        if self.members(written).is_empty() && !is_list {
            return;
        }
        let name = written
            .text("$ref")
            .and_then(|target| target.rsplit('/').next())
            .unwrap_or("root");
        let mut elements = String::new();
        self.element(written, name, 0, &mut elements);
        let mut description = format!("XML text with these elements: {elements}");
        if let Some(own) = schema.text("description")
            && !own.starts_with("The body as ")
        {
            description += &format!(" {own}");
        }
        schema["description"] = description.into();
        schema["contentMediaType"] = "application/xml".into();
    }

    /// Appends a sketch of the element for this schema, which stands under `key`.
    fn element(&self, written: &'a Value, key: &str, depth: usize, text: &mut String) {
        let name = self.xml_name(written, key);
        if let Some(items) = self.xml_part(written, "items") {
            let is_wrapped = depth == 0
                || self
                    .xml_part(written, "xml")
                    .is_some_and(|xml| xml.flag("wrapped") == Some(true));
            let mut item = String::new();
            if depth < DEEPEST && text.len() < LONGEST {
                self.element(
                    items,
                    if is_wrapped { &name } else { key },
                    depth + 1,
                    &mut item,
                );
            }
            if is_wrapped {
                *text += &format!("<{name}>{item}…</{name}>");
            } else {
                *text += &format!("{item}…");
            }
            return;
        }
        let members = self.members(written).into_iter();
        let (attributes, children): (Vec<_>, Vec<_>) =
            members.partition(|(_, member)| self.is_attribute(member));
        *text += &format!("<{name}");
        let xml = &self.scope.follow(written).unwrap_or(&Value::Null)["xml"];
        if let Some(namespace) = xml.text("namespace") {
            let prefix = xml
                .text("prefix")
                .map(|prefix| format!(":{}", excerpt(prefix, 40)))
                .unwrap_or_default();
            *text += &format!(" xmlns{prefix}=\"{}\"", excerpt(namespace, 200));
        }
        for (key, member) in attributes.iter().take(20) {
            *text += &format!(
                " {}=\"{}\"",
                self.xml_name(member, key),
                self.xml_content(member)
            );
        }
        text.push('>');
        if children.is_empty() {
            *text += &self.xml_content(written);
        }
        for (key, member) in children {
            if depth >= DEEPEST || text.len() >= LONGEST {
                text.push('…');
                break;
            }
            self.element(member, key, depth + 1, text);
        }
        *text += &format!("</{name}>");
    }

    fn is_attribute(&self, written: &'a Value) -> bool {
        let Some(xml) = self.xml_part(written, "xml") else {
            return false;
        };
        xml.flag("attribute") == Some(true) || xml["nodeType"] == "attribute"
    }

    /// The schema and the members of its `allOf`, one level deep.
    fn xml_parts(&self, written: &'a Value) -> Vec<&'a Value> {
        let raw = self.scope.follow(written).unwrap_or(&Value::Null);
        let mut parts = vec![written];
        if !std::ptr::eq(written, raw) {
            parts.push(raw);
        }
        parts.extend(
            self.list(raw, "allOf")
                .iter()
                .filter_map(|member| self.scope.follow(member).ok()),
        );
        parts
    }

    fn xml_part(&self, written: &'a Value, keyword: &str) -> Option<&'a Value> {
        self.xml_parts(written)
            .into_iter()
            .find_map(|part| part.get(keyword))
    }

    fn members(&self, written: &'a Value) -> Vec<(&'a str, &'a Value)> {
        let mut members = Vec::new();
        for part in self.xml_parts(written) {
            for (key, member) in self.entries(part, "properties") {
                if self.scope.budgets.work.spend(STEP) && member.flag("readOnly") != Some(true) {
                    members.push((key.as_str(), member));
                }
            }
        }
        members
    }

    fn xml_name(&self, written: &'a Value, key: &str) -> String {
        let of = |member| {
            self.xml_parts(written)
                .into_iter()
                .find_map(|part| part["xml"].text(member))
        };
        let prefix = of("prefix")
            .map(|prefix| format!("{}:", excerpt(prefix, 40)))
            .unwrap_or_default();
        prefix + &excerpt(of("name").unwrap_or(key), 80)
    }

    fn xml_content(&self, written: &'a Value) -> String {
        let listed = self
            .xml_part(written, "enum")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        let values = listed
            .filter_map(Value::as_str)
            .take(8)
            .collect::<Vec<_>>()
            .join("|");
        if !values.is_empty() {
            return excerpt(&values, 120);
        }
        excerpt(
            self.xml_part(written, "type")
                .and_then(Value::as_str)
                .unwrap_or("string"),
            10,
        )
    }
}

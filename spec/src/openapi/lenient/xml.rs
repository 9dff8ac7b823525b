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
        let members = self.members(written);
        let is_list = self
            .scope
            .follow(written)
            .is_ok_and(|raw| raw.get("items").is_some());
        if members.is_empty() && !is_list {
            return;
        }
        let mut text = String::new();
        self.element(
            written,
            written
                .text("$ref")
                .and_then(|target| target.rsplit('/').next())
                .unwrap_or("root"),
            0,
            &mut text,
        );
        let own = schema
            .text("description")
            .filter(|own| !own.starts_with("The body as "))
            .map(|own| format!(" {own}"));
        schema["description"] = format!(
            "XML text with these elements: {text}{}",
            own.unwrap_or_default()
        )
        .into();
        schema["contentMediaType"] = "application/xml".into();
    }

    fn element(&self, written: &'a Value, key: &str, depth: usize, text: &mut String) {
        let raw = self.scope.follow(written).unwrap_or(&Value::Null);
        let name = self.xml_name(written, key);
        if let Some(items) = self.xml_part(written, "items") {
            let is_wrapped = depth == 0
                || self
                    .xml_part(written, "xml")
                    .is_some_and(|xml| xml.flag("wrapped") == Some(true));
            let mut inner = String::new();
            if depth < DEEPEST && text.len() < LONGEST {
                self.element(
                    items,
                    if is_wrapped { &name } else { key },
                    depth + 1,
                    &mut inner,
                );
            }
            return text.push_str(&if is_wrapped {
                format!("<{name}>{inner}…</{name}>")
            } else {
                inner + "…"
            });
        }
        let is_attribute = |(_, member): &(&str, &'a Value)| {
            self.xml_part(member, "xml").is_some_and(|xml| {
                xml.flag("attribute") == Some(true) || xml["nodeType"] == "attribute"
            })
        };
        let (attributes, children): (Vec<_>, Vec<_>) =
            self.members(written).into_iter().partition(is_attribute);
        *text += &format!("<{name}");
        if let Some(namespace) = raw["xml"].text("namespace") {
            let prefix = raw["xml"]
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

    /// The schema and the members of its `allOf`, one level deep.
    fn xml_parts(&self, written: &'a Value) -> Vec<&'a Value> {
        let raw = self.scope.follow(written).unwrap_or(&Value::Null);
        let members = self
            .list(raw, "allOf")
            .iter()
            .filter_map(|member| self.scope.follow(member).ok());
        [written]
            .into_iter()
            .filter(|written| !std::ptr::eq(*written, raw))
            .chain([raw])
            .chain(members)
            .collect()
    }

    fn xml_part(&self, written: &'a Value, keyword: &str) -> Option<&'a Value> {
        self.xml_parts(written)
            .into_iter()
            .find_map(|part| part.get(keyword))
    }

    fn members(&self, written: &'a Value) -> Vec<(&'a str, &'a Value)> {
        let members = self
            .xml_parts(written)
            .into_iter()
            .flat_map(|part| self.entries(part, "properties"));
        let members = members.filter(|(_, member)| {
            self.scope.budgets.work.spend(STEP) && member.flag("readOnly") != Some(true)
        });
        members
            .map(|(key, member)| (key.as_str(), member))
            .collect()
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
        match listed
            .filter_map(Value::as_str)
            .take(8)
            .collect::<Vec<_>>()
            .join("|")
        {
            values if !values.is_empty() => excerpt(&values, 120),
            _ => excerpt(
                self.xml_part(written, "type")
                    .and_then(Value::as_str)
                    .unwrap_or("string"),
                10,
            ),
        }
    }
}

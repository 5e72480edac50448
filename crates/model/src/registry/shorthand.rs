//! Lets a map that needs only its `name` be written as that name.

/// Implements the serde traits for a type derived with `#[serde(remote = "Self")]`.
///
/// An untagged enum would do the same, but it loses the position of every error.
macro_rules! name_or_map {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                use serde::de::value::{MapAccessDeserializer, MapDeserializer};

                struct Visitor;
                impl<'de> serde::de::Visitor<'de> for Visitor {
                    type Value = $type;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str("a name, or a map with the key `name`")
                    }

                    fn visit_str<E: serde::de::Error>(self, name: &str) -> Result<$type, E> {
                        <$type>::deserialize(MapDeserializer::new([("name", name)].into_iter()))
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(
                        self,
                        map: A,
                    ) -> Result<$type, A::Error> {
                        <$type>::deserialize(MapAccessDeserializer::new(map))
                    }
                }
                deserializer.deserialize_any(Visitor)
            }
        }
    };
}
pub(super) use name_or_map;

/// Widens the schema of such a map to take a string as well.
pub(super) fn allow_name(schema: &mut schemars::Schema) {
    schema.insert("type".into(), serde_json::json!(["object", "string"]));
}

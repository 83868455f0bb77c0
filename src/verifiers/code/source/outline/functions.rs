//! Outlines functions and tests.

use super::*;

impl<'t> Outliner<'_, '_, 't> {
    pub(super) fn function(&mut self, node: Node<'t>) {
        let parent = self.above(1).map_or(node, |parent| parent.node);
        let assigned = || {
            ["name", "left", "key", "property"]
                .into_iter()
                .find_map(|field| self.field(parent, field))
                .filter(|_| is_function_value(node))
        };
        let exported = || (parent.kind() == "export_statement").then_some("default");
        let (Some(name), Some(body)) =
            (self.field(node, "name").or_else(assigned).or_else(exported), node.child_by_field_name("body"))
        else {
            return;
        };
        let name = name.rsplit('.').next().unwrap_or(name).to_owned();
        let wrappers = [
            "decorated_definition",
            "export_statement",
            "variable_declarator",
            "lexical_declaration",
            "variable_declaration",
            "assignment_expression",
            "expression_statement",
            "pair",
        ];
        let outermost = (1..5)
            .map_while(|levels| self.above(levels).filter(|it| wrappers.contains(&it.node.kind())))
            .last()
            .or(self.above(0));
        let lead = outermost.map_or(node.start_byte(), |it| it.lead);
        let header = &self.source.text[lead..body.start_byte()];
        let class = self
            .above(0)
            .and_then(|visit| self.path.get(visit.owner?))
            .map(|class| self.text(class.node).lines().next().unwrap_or_default());
        let owner =
            class.or(self.field(node, "receiver")).map(|owner| owner[..owner.floor_char_boundary(200)].to_owned());
        let is_test = match self.source.language {
            Language::Python => name.starts_with("test") && !header.contains("fixture"),
            Language::Go => name.starts_with("Test") && header.contains("testing.T"),
            Language::Rust => re!(r"#\[([a-z_]+::)*(test|rstest|test_case)[\](]").is_match(header),
            Language::Java => re!(r"@[A-Za-z]*Test(?-u:\b)").is_match(header),
            _ => false,
        };
        self.open_function();
        let (range, is_python) = (lead..node.end_byte(), self.source.language == Language::Python);
        if is_test {
            self.source.tests.push(Test {
                name: name.clone(),
                range: range.clone(),
                body: self.body(body),
                group: owner.clone().unwrap_or_default(),
            });
            // A Python function may be called `test_connection` and be the work itself.
            if !is_python || super::super::is_test_path(&self.source.path) {
                return;
            }
        }
        let parameters = node
            .child_by_field_name("parameters")
            .map(children)
            .or_else(|| node.child_by_field_name("parameter").map(|only| vec![only]));
        let is_receiver = |text: &&str| {
            matches!(text.trim_start_matches(['&', ' ']).trim_start_matches("mut "), "self" | "cls" | "*" | "/")
        };
        let parameters: Vec<&str> =
            parameters.unwrap_or_default().into_iter().map(|it| self.text(it)).filter(|it| !is_receiver(it)).collect();
        let returns =
            match ["return_type", "result", "type"].into_iter().find_map(|field| node.child_by_field_name(field)) {
                Some(list) if list.kind() == "parameter_list" => {
                    let repeated = |it: Node| {
                        vec![
                            self.field(it, "type").unwrap_or_default();
                            it.children_by_field_name("name", &mut it.walk()).count().max(1)
                        ]
                    };
                    children(list).into_iter().flat_map(repeated).collect()
                }
                single => single.map(|it| self.text(it).trim_start_matches([':', ' '])).into_iter().collect::<Vec<_>>(),
            };
        let is_typed = match self.source.language {
            Language::Python | Language::TypeScript => {
                parameters.iter().all(|it| it.contains([':', '=']))
                    && (!returns.is_empty() || !is_python || name == "__init__")
            }
            _ => true,
        };
        let is_documented = if is_python {
            children(body).first().is_some_and(|first| is_docstring(*first))
        } else {
            header.contains("//") || header.contains("/*")
        };
        let name_of = |parameter: &&str| {
            let declared = parameter.split([':', '=']).next().unwrap_or_default();
            let mut words = declared
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .filter(|word| !matches!(*word, "" | "mut"));
            if self.source.language == Language::Java { words.next_back() } else { words.next() }
                .unwrap_or_default()
                .to_owned()
        };
        let (parameters, returns) =
            (parameters.iter().map(name_of).collect(), returns.into_iter().map(str::to_owned).collect());
        self.source.functions.push(Function {
            name,
            owner,
            range,
            body: self.body(body),
            parameters,
            returns,
            is_documented,
            is_typed,
        });
    }

    /// `test('…', () => {…})` and its kin.
    pub(super) fn test_call(&mut self, call: Node<'t>) {
        let named = |call: Node<'t>| {
            let arguments = children(call.child_by_field_name("arguments")?);
            let title = self.text(*arguments.first().filter(|it| it.kind().ends_with("string"))?);
            Some((
                self.field(call, "function")?,
                title.get(1..title.len().saturating_sub(1))?.replace('\\', ""),
                arguments,
            ))
        };
        let Some((callee, name, arguments)) = named(call).filter(|(callee, ..)| callee.len() < 40) else { return };
        let callback =
            arguments.into_iter().find(|it| is_function_value(*it)).and_then(|it| it.child_by_field_name("body"));
        let Some(body) = callback.filter(|_| {
            re!(r"^([a-z]+\.)?[xf]?(test|it)(\.(only|skip|todo|concurrent|serial|failing|fails))*$").is_match(callee)
        }) else {
            return;
        };
        let groups = self
            .path
            .iter()
            .rev()
            .skip(1)
            .take(40)
            .filter(|it| it.node.kind() == "call_expression")
            .filter_map(|it| named(it.node));
        let group = groups.map(|(_, title, _)| title).collect::<Vec<_>>().join(" ");
        let lead =
            self.above(1).filter(|it| it.node.kind() == "expression_statement").map_or(call.start_byte(), |it| it.lead);
        self.source.tests.push(Test { name, range: lead..call.end_byte(), body: self.body(body), group });
        self.open_function();
    }
}

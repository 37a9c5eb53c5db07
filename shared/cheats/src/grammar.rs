//! What the nodes of the six grammars mean, so that each rule is written once.

use ddc_syntax::SourceLanguage;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeRole {
    Arguments,
    /// One case of a `switch` or `match`.
    Arm,
    /// A Rust attribute.
    Attribute,
    /// A declaration or assignment.
    Binding,
    /// What holds statements or declarations.
    Block,
    /// An `if`, as a statement or an expression.
    Branch,
    Call,
    Class,
    Collection,
    Comment,
    Function,
    Index,
    /// The pattern of an arm, in the grammars that give it no field.
    Label,
    Loop,
    Name,
    Number,
    /// An expression with an operator between its operands.
    Operation,
    /// An entry of a map.
    Pair,
    Regex,
    Return,
    Text,
    Throw,
    /// A keyword, an operator or punctuation.
    Token,
    Other,
}

/// What a node is to its parent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeField {
    Body,
    Condition,
    Consequence,
    /// The name that is defined, the key of a pair, the pattern of an arm or the left operand.
    Left,
    Parameters,
    Right,
    Other,
}

/// No two of the grammars use one of these kinds in different senses, so one table serves them all.
pub fn role_of(kind: &str) -> NodeRole {
    match kind {
        "arguments" | "argument_list" | "annotation_argument_list" | "token_tree" => NodeRole::Arguments,
        "case_clause"
        | "switch_case"
        | "expression_case"
        | "match_arm"
        | "switch_rule"
        | "switch_block_statement_group" => NodeRole::Arm,
        "attribute_item" | "inner_attribute_item" => NodeRole::Attribute,
        "assignment"
        | "assignment_expression"
        | "assignment_statement"
        | "variable_declarator"
        | "short_var_declaration"
        | "const_spec"
        | "var_spec"
        | "let_declaration"
        | "const_item"
        | "static_item"
        | "field_definition"
        | "public_field_definition" => NodeRole::Binding,
        "module"
        | "program"
        | "source_file"
        | "block"
        | "statement_block"
        | "statement_list"
        | "class_body"
        | "constructor_body"
        | "declaration_list"
        | "interface_body"
        | "enum_body_declarations" => NodeRole::Block,
        "if_statement"
        | "elif_clause"
        | "if_expression"
        | "conditional_expression"
        | "ternary_expression" => NodeRole::Branch,
        "call"
        | "call_expression"
        | "method_invocation"
        | "macro_invocation"
        | "new_expression"
        | "object_creation_expression" => NodeRole::Call,
        "class_definition" | "class_declaration" | "class" | "impl_item" => NodeRole::Class,
        "list"
        | "tuple"
        | "set"
        | "dictionary"
        | "array"
        | "object"
        | "literal_value"
        | "array_expression"
        | "tuple_expression"
        | "array_initializer"
        | "element_value_array_initializer"
        | "field_initializer_list" => NodeRole::Collection,
        "comment" | "line_comment" | "block_comment" | "hash_bang_line" => NodeRole::Comment,
        "function_definition"
        | "lambda"
        | "function_declaration"
        | "function_expression"
        | "generator_function"
        | "generator_function_declaration"
        | "arrow_function"
        | "method_definition"
        | "method_declaration"
        | "func_literal"
        | "function_item"
        | "closure_expression"
        | "constructor_declaration"
        | "lambda_expression" => NodeRole::Function,
        "subscript" | "subscript_expression" | "index_expression" | "slice_expression" | "array_access" => {
            NodeRole::Index
        }
        "case_pattern" | "switch_label" => NodeRole::Label,
        "for_statement"
        | "for_in_statement"
        | "enhanced_for_statement"
        | "while_statement"
        | "for_expression"
        | "while_expression"
        | "loop_expression"
        | "do_statement" => NodeRole::Loop,
        "integer"
        | "float"
        | "number"
        | "int_literal"
        | "float_literal"
        | "integer_literal"
        | "decimal_integer_literal"
        | "hex_integer_literal"
        | "decimal_floating_point_literal" => NodeRole::Number,
        "binary_operator"
        | "boolean_operator"
        | "comparison_operator"
        | "binary_expression"
        | "or_pattern"
        | "union_pattern"
        | "let_condition"
        | "concatenated_string" => NodeRole::Operation,
        "pair" | "keyed_element" => NodeRole::Pair,
        "regex" => NodeRole::Regex,
        "return_statement" | "return_expression" => NodeRole::Return,
        "string"
        | "template_string"
        | "interpreted_string_literal"
        | "raw_string_literal"
        | "string_literal"
        | "char_literal"
        | "character_literal"
        | "rune_literal" => NodeRole::Text,
        "raise_statement" | "throw_statement" => NodeRole::Throw,
        _ if kind.ends_with("identifier") && !kind.starts_with("scoped") => NodeRole::Name,
        _ => NodeRole::Other,
    }
}

pub fn field_of(name: Option<&str>) -> NodeField {
    match name {
        Some("body") => NodeField::Body,
        Some("condition" | "guard") => NodeField::Condition,
        Some("consequence") => NodeField::Consequence,
        Some("left" | "name" | "key" | "pattern" | "property") => NodeField::Left,
        Some("parameters" | "parameter") => NodeField::Parameters,
        Some("right" | "value") => NodeField::Right,
        _ => NodeField::Other,
    }
}

/// The languages whose libraries and test runners differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LanguageFamily {
    Go,
    Java,
    JavaScript,
    Python,
    Rust,
}

impl LanguageFamily {
    pub fn of(language: SourceLanguage) -> Option<Self> {
        Some(match language {
            SourceLanguage::Go => Self::Go,
            SourceLanguage::Java => Self::Java,
            SourceLanguage::JavaScript | SourceLanguage::TypeScript | SourceLanguage::Tsx => Self::JavaScript,
            SourceLanguage::Python => Self::Python,
            SourceLanguage::Rust => Self::Rust,
            SourceLanguage::Shell => return None,
        })
    }
}

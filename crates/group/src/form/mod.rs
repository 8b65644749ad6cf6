//! The canonical form of a graph: the one definition of "the same program".
//!
//! Stored corpora hold its hash, so it knows of an operator only what is [frozen](recanon_ir::Frozen).

mod effects;
pub(crate) mod fingerprint;
mod order;
pub(crate) mod pieces;
mod skeleton;
mod weights;

use recanon_ir::{Generator, Graph, InputSpec, Inputs, Scalar};

use pieces::{Hole, Role};
use skeleton::Skeleton;

/// Equal for graphs that are one program, whatever their constants and inputs.
pub(crate) type Structure = [u8; 32];

/// What lines up the symmetric branches of a graph.
#[derive(Clone, Copy)]
pub(crate) enum Alignment {
    ByContent,
    ByPosition,
}

/// How one graph maps onto its canonical program.
#[derive(Debug)]
pub(crate) struct Form {
    pub(crate) structure: Structure,
    pub(crate) roles: Vec<Role>,
    /// The parameter behind each input of the program.
    pub(crate) inputs: Vec<usize>,
    /// The parameters that nothing needs.
    pub(crate) unused: Vec<usize>,
    /// What fills each hole of the program.
    pub(crate) holes: Vec<Hole>,
    /// For each node and then each output, the index of its first hole; none for dead code.
    pub(crate) first_holes: Vec<Option<usize>>,
    /// For each node, its place among the nodes of the program; none for dead code.
    pub(crate) node_places: Vec<Option<usize>>,
    /// For each commutative node of the program, which way round this graph has its operands.
    pub(crate) swaps: Vec<bool>,
}

/// One call of a canonical program, which fits any graph of that structure.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    pub(crate) inputs: Vec<InputSpec>,
    pub(crate) constants: Vec<InputSpec>,
    pub(crate) unused: Vec<InputSpec>,
    pub(crate) alias_group_bytes: Vec<u64>,
}

impl Hole {
    fn value(&self, inputs: &Inputs) -> InputSpec {
        match self {
            Hole::Literal(spec) => spec.clone(),
            Hole::Param(index) => match &inputs.specs()[*index] {
                InputSpec::SymInt(value) => InputSpec::Scalar(Scalar::Int(*value)),
                other => other.clone(),
            },
        }
    }
}

impl Form {
    /// `inputs` must have one spec for each parameter.
    pub(crate) fn of(graph: &Graph, inputs: &Inputs, alignment: Alignment) -> Form {
        let roles: Vec<Role> =
            graph.params().iter().zip(inputs.specs()).map(|(param, spec)| Role::of(param, spec)).collect();
        let skeleton = Skeleton::of(graph, inputs, &roles);
        let order = order::canonical(&skeleton.vertices, || match alignment {
            Alignment::ByContent => weights::of(&skeleton, inputs),
            Alignment::ByPosition => vec![Default::default(); skeleton.vertices.len()],
        });
        let mut place = vec![0; order.len()];
        order.iter().enumerate().for_each(|(index, &vertex)| place[vertex] = index as u32);

        let mut form = Form {
            structure: Structure::default(),
            inputs: Vec::new(),
            unused: (0..roles.len()).filter(|&param| !skeleton.live[param]).collect(),
            holes: Vec::with_capacity(skeleton.holes.len()),
            first_holes: vec![None; graph.nodes().len() + graph.outputs().len()],
            node_places: vec![None; graph.nodes().len()],
            swaps: Vec::new(),
            roles,
        };
        let mut encoding = Vec::with_capacity(order.len() * 64);
        for vertex in order.iter().map(|&vertex| &skeleton.vertices[vertex]) {
            let mut operands: Vec<_> =
                vertex.operands.iter().map(|&(port, operand)| [port, place[operand]]).collect();
            form.swaps.extend(vertex.commutes.then(|| operands[0] > operands[1]));
            operands.sort_unstable();
            let counts = [vertex.label.len() as u32, operands.len() as u32];
            encoding.extend(counts.iter().chain(operands.as_flattened()).flat_map(|word| word.to_le_bytes()));
            encoding.extend(vertex.label.as_bytes());
            match vertex.value.checked_sub(form.roles.len()) {
                Some(node) => form.first_holes[node] = Some(form.holes.len()),
                None => form.inputs.push(vertex.value),
            }
            form.holes.extend_from_slice(&skeleton.holes[vertex.holes.clone()]);
        }
        let nodes =
            order.iter().filter_map(|&vertex| skeleton.vertices[vertex].value.checked_sub(form.roles.len()));
        for (place, node) in nodes.filter(|&node| node < graph.nodes().len()).enumerate() {
            form.node_places[node] = Some(place);
        }
        form.structure = blake3::hash(&encoding).into();
        form
    }

    /// Takes the inputs of this form's graph to the canonical program.
    pub(crate) fn call(&self, inputs: &Inputs) -> Call {
        let pick = |params: &[usize]| params.iter().map(|&param| inputs.specs()[param].clone()).collect();
        Call {
            inputs: pick(&self.inputs),
            constants: self.holes.iter().map(|hole| hole.value(inputs)).collect(),
            unused: pick(&self.unused),
            alias_group_bytes: inputs.alias_group_bytes().to_vec(),
        }
    }

    /// The parameters that hold the constants of `call`, if this form's graph has those constants or parameters for them.
    pub(crate) fn fill_holes<'a>(&'a self, call: &'a Call) -> Option<Vec<Option<&'a InputSpec>>> {
        let mut specs: Vec<Option<&InputSpec>> = vec![None; self.roles.len()];
        for (hole, constant) in self.holes.iter().zip(&call.constants) {
            let there = match hole {
                Hole::Literal(literal) => literal,
                Hole::Param(param) => specs[*param].get_or_insert(constant),
            };
            if there != constant {
                return None;
            }
        }
        Some(specs)
    }

    /// Takes `call` back to this form's graph, if its constants suit that. Parameters that nothing needs get their
    /// values from `spare` if the call has none.
    pub(crate) fn fit(&self, call: &Call, spare: &Inputs) -> Option<Inputs> {
        let mut specs = self.fill_holes(call)?;
        self.inputs.iter().zip(&call.inputs).for_each(|(&param, spec)| specs[param] = Some(spec));
        if self.unused.len() == call.unused.len() {
            self.unused.iter().zip(&call.unused).for_each(|(&param, spec)| specs[param] = Some(spec));
        }
        let filled = specs.into_iter().zip(spare.specs()).map(|(spec, spare)| match (spec, spare.clone()) {
            (Some(spec), _) => spec.clone(),
            (None, InputSpec::Tensor(mut tensor)) => {
                tensor.alias_group = None;
                InputSpec::Tensor(tensor)
            }
            (None, other) => other,
        });
        Some(call.to_inputs(filled.collect()))
    }
}

impl Call {
    /// Some of this call's specs as inputs, with alias groups numbered in the order that they appear.
    pub(crate) fn to_inputs(&self, mut specs: Vec<InputSpec>) -> Inputs {
        let mut groups = Vec::new();
        for spec in &mut specs {
            if let InputSpec::Tensor(tensor) = spec
                && let Some(group) = &mut tensor.alias_group
            {
                let known = groups.iter().position(|known| known == group).unwrap_or(groups.len());
                groups.extend((known == groups.len()).then_some(*group));
                *group = known;
            }
        }
        let bytes = groups.iter().map(|&group| self.alias_group_bytes[group]).collect();
        Inputs::new(specs, bytes).expect("each tensor keeps the buffer that it was checked against")
    }

    /// Whether `edited` is this call with its tensors filled in another way. Exact values are constants of the model,
    /// so they must be the same.
    pub(crate) fn is_refilled_in(&self, edited: &Call) -> bool {
        let are_alike = |own: &[InputSpec], edited: &[InputSpec]| {
            own.len() == edited.len()
                && own.iter().zip(edited).all(|pair| match pair {
                    (InputSpec::Tensor(own), InputSpec::Tensor(edited))
                        if !matches!(own.generator, Some(Generator::Data(_))) =>
                    {
                        let mut refilled = own.clone();
                        refilled.generator.clone_from(&edited.generator);
                        refilled == *edited
                    }
                    (own, edited) => own == edited,
                })
        };
        (&self.constants, &self.alias_group_bytes) == (&edited.constants, &edited.alias_group_bytes)
            && are_alike(&self.inputs, &edited.inputs)
            && are_alike(&self.unused, &edited.unused)
    }

    /// The start of [`Call::digest`], as `meta.json` records it.
    pub(crate) fn short_digest(&self) -> String {
        self.digest().to_hex()[..16].into()
    }

    /// A hash of the inputs and constants that the program sees.
    pub(crate) fn digest(&self) -> blake3::Hash {
        let inputs = self.to_inputs([&self.inputs[..], &self.constants].concat());
        let specs: Vec<_> = inputs.specs().iter().map(|spec| spec.without_notes().to_json()).collect();
        blake3::hash(serde_json::json!([specs, inputs.alias_group_bytes()]).to_string().as_bytes())
    }
}

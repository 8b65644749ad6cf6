use std::collections::HashMap;

use recanon_trace::{Argument, Launch};

/// The first of each set of identical launches, with their number, in order.
///
/// Launches are identical if they have the same compilation, grid and scalars, and tensors of the same layouts
/// that share memory in the same way. The values in the tensors do not count. No trial is like a real launch.
pub fn distinct<'a>(launches: impl IntoIterator<Item = &'a Launch>) -> Vec<(&'a Launch, usize)> {
    let (mut places, mut sets) = (HashMap::new(), Vec::new());
    for launch in launches {
        let key = (
            &launch.name,
            &launch.hash,
            launch.is_trial,
            &launch.grid,
            launch.arguments().map(without_values),
        );
        let place = *places.entry(key).or_insert(sets.len());
        if place == sets.len() {
            sets.push((launch, 0));
        }
        sets[place].1 += 1;
    }
    sets
}

fn without_values(mut arguments: Vec<(String, Argument)>) -> String {
    let mut storages = Vec::<Option<u64>>::new();
    for (_, argument) in &mut arguments {
        if let Argument::Tensor(tensor) = argument {
            let address = tensor.storage_address;
            let first_user = storages.iter().position(|&known| known == address && known.is_some());
            tensor.storage_address = first_user.map(|place| place as u64);
            storages.push(address);
            (tensor.statistics, tensor.blob, tensor.device) = (None, None, String::new());
        } else if let Argument::Other(descriptor) = argument {
            // It is either compiled in, and so part of the hash, or the reason why nothing can be replayed.
            *descriptor = descriptor["type"].clone();
        }
    }
    format!("{arguments:?}")
}

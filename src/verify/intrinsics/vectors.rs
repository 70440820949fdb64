//! The intrinsics for vectors and matrices.

use super::Rule;
use crate::ir::{Attribute, AttributeIndex, AttributeKind, TypeId, TypeKind};
use crate::verify::Checked;
use crate::verify::body::CallSite;
use crate::{Result, bail};

pub(super) fn rule(stem: &str) -> Option<Rule> {
    Some(match stem {
        "get.active.lane.mask" => |site| {
            ensure!(vector(site, site.result)?.element == TypeId::I1, "the result must be a vector of i1");
            Ok(())
        },
        "experimental.get.vector.length" => |site| {
            ensure!(site.signed(1)? > 0, "the vectorization factor must be positive");
            Ok(())
        },
        "stepvector" => |site| {
            let bits = site.types().integer_bits(vector(site, site.result)?.element);
            ensure!(bits >= Some(8), "the result must be a vector of integers of at least 8 bits");
            Ok(())
        },
        "vector.insert" => |site| subvector(site, site.result, site.argument_type(1), site.number(2)?),
        "vector.extract" => |site| subvector(site, site.argument_type(0), site.result, site.number(1)?),
        "vector.splice.left" => |site| site.check_limits(2, &[least_len(site)? - 1]),
        "vector.splice.right" => |site| site.check_limits(2, &[least_len(site)?]),
        "experimental.vp.splice" => |site| {
            let len = least_len(site)? as i64;
            ensure!((-len..len).contains(&site.signed(2)?), "argument 3 must be from {} to {}", -len, len - 1);
            Ok(())
        },
        "vector.partial.reduce.add" | "vector.partial.reduce.fadd" => |site| {
            let (sum, input) = (vector(site, site.result)?, vector(site, site.argument_type(1))?);
            ensure!(input.len.is_multiple_of(sum.len), "the input's length must be a multiple of the accumulator's");
            Ok(())
        },
        "experimental.vector.match" => vector_match,
        "matrix.transpose" => |site| matrix(site, site.result, [1, 2]),
        "matrix.multiply" => matrix_product,
        "matrix.column.major.load" => |site| strided_matrix(site, site.result, 1),
        "matrix.column.major.store" => |site| strided_matrix(site, site.argument_type(0), 2),
        _ => return None,
    })
}

struct Vector {
    element: TypeId,
    len: u64,
    scalable: bool,
}

fn vector(site: &CallSite<'_>, ty: TypeId) -> Result<Vector> {
    let Some((len, scalable)) = site.types().lanes(ty) else {
        bail!("expected a vector, and found {}", site.context.type_name(ty));
    };
    Ok(Vector { element: site.types().scalar(ty), len: len.into(), scalable })
}

/// How many lanes the result has at least, given the function's `vscale_range`.
fn least_len(site: &CallSite<'_>) -> Result<u64> {
    let Vector { len, scalable, .. } = vector(site, site.result)?;
    let attributes = &site.context.module.attributes;
    let set = attributes.set_at(site.checker.function.attributes, AttributeIndex::Function);
    Ok(match attributes.find(set, AttributeKind::VScaleRange) {
        Some(Attribute::Integer(_, bounds)) if scalable => (len * (bounds >> 32).max(1)).min(i64::MAX as u64),
        _ => len,
    })
}

fn subvector(site: &CallSite<'_>, whole: TypeId, part: TypeId, index: u64) -> Checked {
    let (whole, part) = (vector(site, whole)?, vector(site, part)?);
    ensure!(whole.element == part.element, "both vectors must have the same element type");
    // LLVM looks at 32 bits of the index.
    let index = u64::from(index as u32);
    ensure!(index.is_multiple_of(part.len), "the index must be a multiple of {}, the subvector's length", part.len);
    ensure!(whole.scalable != part.scalable || index + part.len <= whole.len, "the subvector runs past the end");
    Ok(())
}

fn vector_match(site: &CallSite<'_>) -> Checked {
    let (haystack, needles) = (vector(site, site.argument_type(0))?, vector(site, site.argument_type(1))?);
    ensure!(!needles.scalable, "argument 2 must be a fixed vector");
    ensure!(
        site.types().integer_bits(haystack.element).is_some() && haystack.element == needles.element,
        "both vectors must hold integers of the same type"
    );
    Ok(())
}

/// Checks that `ty` holds a matrix with the numbers of rows and columns that two arguments give.
fn matrix(site: &CallSite<'_>, ty: TypeId, dimensions: [usize; 2]) -> Checked {
    let (rows, columns) = (site.number(dimensions[0])?, site.number(dimensions[1])?);
    let Vector { element, len, .. } = vector(site, ty)?;
    ensure!(
        matches!(site.types().kind(element), TypeKind::Integer { .. } | TypeKind::Float(_)),
        "a matrix must hold integers or floating-point values"
    );
    ensure!(rows.checked_mul(columns) == Some(len), "{} is no {rows} by {columns} matrix", site.context.type_name(ty));
    Ok(())
}

fn matrix_product(site: &CallSite<'_>) -> Checked {
    let (left, right) = (site.argument_type(0), site.argument_type(1));
    matrix(site, left, [2, 3])?;
    matrix(site, right, [3, 4])?;
    matrix(site, site.result, [2, 4])?;
    let element = |ty| site.types().scalar(ty);
    ensure!(
        element(left) == element(site.result) && element(right) == element(site.result),
        "all three matrices must have the same element type"
    );
    Ok(())
}

/// Checks a load or a store. `stride` is the position of that argument, which a flag and the dimensions follow.
fn strided_matrix(site: &CallSite<'_>, ty: TypeId, stride: usize) -> Checked {
    matrix(site, ty, [stride + 2, stride + 3])?;
    if let Ok(distance) = site.number(stride) {
        ensure!(site.types().integer_bits(site.argument_type(stride)) <= Some(64), "the stride is wider than 64 bits");
        ensure!(distance >= site.number(stride + 2)?, "the stride cannot be less than the number of rows");
    }
    Ok(())
}

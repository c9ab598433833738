// SPDX-License-Identifier: MIT

// JavaScript's values as GVariants, and back. GJS's own conversion needs a type for
// everything, coerces what does not fit, and rounds large integers.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import System from 'system';

const INTEGERS = {
    y: ['byte', 0, 0xff],
    n: ['int16', -0x8000, 0x7fff],
    q: ['uint16', 0, 0xffff],
    i: ['int32', -0x80000000, 0x7fffffff],
    h: ['handle', -0x80000000, 0x7fffffff],
    u: ['uint32', 0, 0xffffffff],
    x: ['int64', -(2n ** 63n), 2n ** 63n - 1n],
    t: ['uint64', 0, 2n ** 64n - 1n],
};
const STRINGS = {s: 'string', o: 'object_path', g: 'signature'};

// GVariant's own limit is 128, and a level here may be two of its levels.
const MAX_DEPTH = 60;

const COLLECT_AFTER_BYTES = 64 * 1024 * 1024;
let uncollected = 0;

// The collector does not see the memory behind a wrapper, and could let it pass the host's limit.
export function account(size) {
    uncollected += size;
    if (uncollected > COLLECT_AFTER_BYTES) {
        uncollected = 0;
        System.gc();
    }
}

// The array that GJS gives shares the memory of the bytes, which may be read-only.
export function copyBytes(bytes) {
    return bytes.toArray().slice();
}

// GJS 1.74.2 never frees what GLib.Variant's constructors return, nor a GLib.Bytes that a C function
// is given. So the values that are often large are made by functions that return a full reference.
function packBytes(array) {
    return Gio.BytesIcon.new(array).serialize().get_child_value(1).get_variant();
}

function packString(text, type) {
    return Gio.dbus_gvalue_to_gvariant(text, new GLib.VariantType(type));
}

export function checkType(type) {
    if (typeof type !== 'string' || !GLib.VariantType.string_is_valid(type))
        throw new TypeError(`${type} is no GVariant type string, such as 's' or '(si)'`);
}

// The types of the members of a tuple or of a dictionary's entry.
function splitType(container) {
    const members = [];

    for (let start = 1, end = 1, depth = 0; end < container.length - 1; end++) {
        depth += '({'.includes(container[end]) - ')}'.includes(container[end]);
        if (depth === 0 && !'am'.includes(container[end])) {
            members.push(container.slice(start, end + 1));
            start = end + 1;
        }
    }

    return members;
}

function misfit(value, type) {
    const isObject = value === Object(value);
    const shown = isObject ? `an object (${value.constructor?.name})` : `${String(value).slice(0, 40)} (${typeof value})`;

    return new TypeError(`${shown} does not fit ${type === '*' ? 'any GVariant type' : `the type “${type}”`}`);
}

function isRecord(value) {
    return value === Object(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

function chooseType(value, depth) {
    if (value === null || value === undefined)
        return depth > 0 ? 'mv' : '()';
    if (value instanceof Uint8Array)
        return 'ay';
    if (Array.isArray(value))
        return 'a*';
    if (value instanceof Map)
        return 'a{?v}';
    if (isRecord(value))
        return 'a{sv}';

    switch (typeof value) {
    case 'boolean':
        return 'b';
    case 'string':
        return 's';
    case 'number':
        return Number.isSafeInteger(value) ? 'x' : 'd';
    case 'bigint':
        return value < 2n ** 63n ? 'x' : 't';
    default:
        throw misfit(value, '*');
    }
}

function packLeaf(value, type) {
    if (type in INTEGERS) {
        const [name, min, max] = INTEGERS[type];

        if ((Number.isInteger(value) || typeof value === 'bigint') && value >= min && value <= max)
            return GLib.Variant[`new_${name}`]('xt'.includes(type) ? BigInt(value) : Number(value));
    } else if (type in STRINGS) {
        if (typeof value === 'string' && !/[\0\p{Surrogate}]/u.test(value) && (type === 's' || GLib.Variant[`is_${STRINGS[type]}`](value)))
            return packString(value, type);
    } else if (typeof value === (type === 'b' ? 'boolean' : 'number')) {
        return type === 'b' ? GLib.Variant.new_boolean(value) : GLib.Variant.new_double(value);
    }

    throw misfit(value, type);
}

function packArray(value, element, depth) {
    const items = element[0] === '{' && isRecord(value) ? Object.entries(value) : value;
    const elementType = new GLib.VariantType(element);

    if (items !== Object(items) || !(Symbol.iterator in items))
        throw misfit(value, `a${element}`);

    const children = Array.from(items, item => packAt(item, element, depth + 1));

    if (elementType.is_definite())
        return GLib.Variant.new_array(elementType, children);
    if (new Set(children.map(child => child.get_type_string())).size === 1)
        return GLib.Variant.new_array(null, children);
    if (element === '*')
        return GLib.Variant.new_array(new GLib.VariantType('v'), children.map(child => GLib.Variant.new_variant(child)));
    if (children.length === 0)
        return GLib.Variant.new_array(new GLib.VariantType(element.replace(/[*?r]/g, any => ({'*': 'v', '?': 's', 'r': '()'})[any])), []);

    throw misfit(value, `a${element}`);
}

function packAt(value, type, depth) {
    const isNothing = value === null || value === undefined;

    if (depth > MAX_DEPTH)
        throw new TypeError(`a value is nested more than ${MAX_DEPTH} deep, or contains itself`);

    if (value instanceof GLib.Variant && value.is_of_type(new GLib.VariantType(type)))
        return value;
    if (type.length === 1 && !'v*?r'.includes(type))
        return packLeaf(value, type);
    if (type === 'v')
        return GLib.Variant.new_variant(packAt(value, '*', depth + 1));
    if (type === '*' || (type === '?' && !isNothing && value !== Object(value)))
        return packAt(value, chooseType(value, depth), depth);
    if (type === 'ay' && value instanceof Uint8Array)
        return packBytes(value);
    if (type[0] === 'a')
        return packArray(value, type.slice(1), depth);
    if (type[0] === 'm' && !isNothing)
        return GLib.Variant.new_maybe(null, packAt(value, type.slice(1), depth + 1));
    if (type[0] === 'm' && new GLib.VariantType(type).is_definite())
        return GLib.Variant.new_maybe(new GLib.VariantType(type.slice(1)), null);

    const members = isNothing && type === '()' ? [] : value;

    if ('({r'.includes(type[0]) && Array.isArray(members)) {
        const types = type === 'r' ? members.map(() => '*') : splitType(type);

        if (types.length === members.length) {
            const children = types.map((member, i) => packAt(members[i], member, depth + 1));

            return type[0] === '{' ? GLib.Variant.new_dict_entry(...children) : GLib.Variant.new_tuple(children);
        }
    }

    throw misfit(value, type);
}

function unpackAny(variant) {
    const type = variant.get_type_string();

    if (type === 'x' || type === 't') {
        const exact = BigInt(variant.print(false));

        return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
    }
    if (type === 'ay')
        return copyBytes(variant.get_data_as_bytes());
    if (!variant.is_container())
        return variant.unpack();

    const children = Array.from({length: variant.n_children()}, (_, i) => unpackAny(variant.get_child_value(i)));

    if (type.startsWith('a{'))
        return type[2] in STRINGS ? Object.fromEntries(children) : new Map(children);

    return 'vm'.includes(type[0]) ? children[0] ?? null : children;
}

// Makes a GLib.Variant of that type, or throws a TypeError. With '*' the value decides.
export function pack(value, type = '*') {
    checkType(type);

    const variant = packAt(value, type, 0);

    account(variant.get_size());

    return variant;
}

// Gives the JavaScript value of a GLib.Variant.
export function unpack(variant) {
    account(variant.get_size());

    return unpackAny(variant);
}

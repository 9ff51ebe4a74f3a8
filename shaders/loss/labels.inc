/* Checked class labels and their weights, one for each line of (outer, classes, inner). */
@include lib/fault.inc
@read any target, T weight?
@param uint classes, uint weight_is_by_class, uint has_ignored_label, int ignored_label

#define NO_LABEL 0xffffffffu

/* NO_LABEL if it is ignored, or out of range and so reported. */
uint label_of(uint line)
{
    int label = load_int(target, line);
    uint2 bits = load_integer(target, line);
    bool fits = bits.x == to_uint(label) && bits.y == to_uint(label >> 31);
    if (args.has_ignored_label != 0u && fits && label == args.ignored_label)
        return NO_LABEL;
    if (to_uint(label) < args.classes)
        return to_uint(label);
    report_fault(line, bits);
    return NO_LABEL;
}

real weight_of(uint line, uint label)
{
    return present(weight) ? load(weight, args.weight_is_by_class != 0u ? label : line) : 1.0;
}

uint labelled_element(uint line, uint label, Divisor inner)
{
    uint outer = divide(line, inner);
    return (outer * args.classes + label) * inner.value + (line - outer * inner.value);
}

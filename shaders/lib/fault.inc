/* Reporting a bad label or index to the host; see call_check_data. The first report stands. */
@write uint fault
@param uint fault_rule

/* value is what load_integer gave for element `position`. */
void report_fault_under(uint rule, uint position, uint2 value)
{
    if (atomic_swap_if_uint(fault, 0u, 0u, rule) == 0u) {
        store_uint(fault, 1u, position);
        store_uint(fault, 2u, value.x);
        store_uint(fault, 3u, value.y);
    }
}

#define report_fault(position, value) report_fault_under(args.fault_rule, position, value)

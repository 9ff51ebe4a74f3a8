/* For a kernel that updates lasting state, which it must leave as it is once a kernel before it has
 * found bad data; see call_fault_record. */
@read uint fault_record?

bool batch_has_failed()
{
    return present(fault_record) && load_uint(fault_record, 0u) != 0u;
}

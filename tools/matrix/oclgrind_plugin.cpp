/* A plugin for Oclgrind, whose interface is C++. It reports reads of global or local memory that
 * nothing has written, and aborts at any report, so that the case that caused it fails.
 *
 * Oclgrind 21.10's own --uninitialized crashes on our kernels, and is lost after a host write to
 * part of a buffer. */
#include <oclgrind/Context.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>
#include <oclgrind/WorkItem.h>

#include <algorithm>

using namespace oclgrind;

namespace
{

class UnwrittenReads : public Plugin
{
  public:
    using Plugin::Plugin;

    bool isThreadSafe() const override
    {
        return false;
    }

    void log(MessageType type, const char *) override
    {
        if (type == WARNING || type == ERROR)
            abort();
    }

    void memoryAllocated(const Memory *memory, size_t address, size_t size, cl_mem_flags,
                         const uint8_t *contents) override
    {
        if (is_watched(memory))
            written[{memory, memory->extractBuffer(address)}].assign(size, contents != nullptr);
    }

    void memoryDeallocated(const Memory *memory, size_t address) override
    {
        written.erase({memory, memory->extractBuffer(address)});
    }

    void memoryMap(const Memory *memory, size_t address, size_t offset, size_t size,
                   cl_map_flags flags) override
    {
        if (flags == CL_MAP_READ)
            check(memory, address + offset, size, false);
        else if (flags == (CL_MAP_READ | CL_MAP_WRITE))
            forget_staging_ring(memory, address);
        else
            mark(memory, address + offset, size);
    }

    void hostMemoryStore(const Memory *memory, size_t address, size_t size,
                         const uint8_t *) override
    {
        mark(memory, address, size);
    }

    void memoryStore(const Memory *memory, const WorkItem *, size_t address, size_t size,
                     const uint8_t *) override
    {
        mark(memory, address, size);
    }

    void hostMemoryLoad(const Memory *memory, size_t address, size_t size) override
    {
        check(memory, address, size, false);
    }

    void memoryLoad(const Memory *memory, const WorkItem *, size_t address, size_t size) override
    {
        check(memory, address, size, true);
    }

    void memoryAtomicLoad(const Memory *memory, const WorkItem *, AtomicOp, size_t address,
                          size_t size) override
    {
        check(memory, address, size, true);
    }

  private:
    /* For each buffer of each memory, a flag for each byte. */
    std::map<std::pair<const Memory *, size_t>, std::vector<char>> written;

    static bool is_watched(const Memory *memory)
    {
        return memory->getAddressSpace() != AddrSpacePrivate;
    }

    /* No kernel sees the ring, but the race detector would spend 0.1 s on it at every launch. */
    void forget_staging_ring(const Memory *memory, size_t address)
    {
        m_context->notifyMemoryDeallocated(memory, address);
        m_context->notifyMemoryAllocated(memory, address, 0, CL_MEM_READ_WRITE, nullptr);
    }

    /* NULL for an access out of bounds, which Oclgrind itself reports. */
    char *flags_at(const Memory *memory, size_t address, size_t size)
    {
        if (!is_watched(memory))
            return nullptr;
        auto buffer = written.find({memory, memory->extractBuffer(address)});
        size_t offset = memory->extractOffset(address);
        if (buffer == written.end() || offset + size > buffer->second.size())
            return nullptr;
        return buffer->second.data() + offset;
    }

    void mark(const Memory *memory, size_t address, size_t size)
    {
        if (char *flags = flags_at(memory, address, size))
            std::fill_n(flags, size, true);
    }

    void check(const Memory *memory, size_t address, size_t size, bool in_kernel)
    {
        const char *flags = flags_at(memory, address, size);
        if (!flags || std::find(flags, flags + size, false) == flags + size)
            return;
        Context::Message message(ERROR, m_context);
        message << "Read of unwritten " << getAddressSpaceName(memory->getAddressSpace())
                << " memory: " << std::dec << size << " bytes at offset "
                << memory->extractOffset(address) << " of " << memory->getBuffer(address)->size
                << std::endl;
        if (in_kernel)
            message << message.INDENT << "Kernel: " << message.CURRENT_KERNEL << std::endl
                    << "Entity: " << message.CURRENT_ENTITY << std::endl
                    << message.CURRENT_LOCATION << std::endl;
        message.send();
    }
};

/* Oclgrind's optimiser makes this of `a > b ? a - b : 0`, but its interpreter does not know it. */
void subtract_saturating(WorkItem *item, const llvm::CallInst *call, const std::string &,
                         const std::string &, TypedValue &result, void *)
{
    workItemBuiltins.at("sub_sat").func(item, call, "sub_sat", "jj", result, nullptr);
}

std::map<Context *, UnwrittenReads> plugins;

} // namespace

extern "C" bool initializePlugins(Context *context)
{
    workItemBuiltins.emplace("llvm.usub.sat.i32", BuiltinFunction(subtract_saturating, nullptr));
    context->registerPlugin(&plugins.try_emplace(context, context).first->second);
    return true;
}

extern "C" void releasePlugins(Context *context)
{
    context->unregisterPlugin(&plugins.at(context));
    plugins.erase(context);
}

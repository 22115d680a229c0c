#include "operation.hpp"

#include "attribute.hpp"
#include "handle.hpp"
#include "registry.hpp"

namespace rocsmith::tensor {

hiptensorOperationDescriptor& checkOperation(hiptensorOperationDescriptor_t operation) {
  return registry<hiptensorOperationDescriptor>().get(operation, "the operation descriptor");
}

}  // namespace rocsmith::tensor

using namespace rocsmith::tensor;

namespace {

const hiptensorTensorDescriptor& checkTensor(const std::string& name,
                                             hiptensorTensorDescriptor_t tensor) {
  return registry<hiptensorTensorDescriptor>().get(tensor, "the descriptor of " + name);
}

// `type` is D's, which every tensor must have.
LabelledTensor readOperand(const std::string& name, hiptensorTensorDescriptor_t tensor,
                           const std::int32_t* modes, hiptensorOperator_t unary,
                           hiptensorDataType_t type) {
  const hiptensorTensorDescriptor& descriptor = checkTensor(name, tensor);
  requireSupported(descriptor.type == type, name + " and D have different types");
  requireSupported(unary == HIPTENSOR_OP_IDENTITY, name + "'s operator is not the identity");
  LabelledTensor labelled = label(name, descriptor, modes);
  if (isLogged(HIPTENSOR_LOG_LEVEL_API_TRACE)) {
    log(HIPTENSOR_LOG_LEVEL_API_TRACE, "hiptensorCreateContraction", describe(labelled).c_str());
  }
  return labelled;
}

hiptensorDataType_t scalarTypeOf(hiptensorComputeDescriptor_t compute, hiptensorDataType_t type) {
  if (compute == HIPTENSOR_COMPUTE_DESC_32F) return HIPTENSOR_R_32F;
  requireSupported(compute == HIPTENSOR_COMPUTE_DESC_64F && type == HIPTENSOR_R_64F,
                   "the compute type must be 32F, or 64F with f64 tensors");
  return HIPTENSOR_R_64F;
}

}  // namespace

hiptensorStatus_t hiptensorCreateContraction(
    hiptensorHandle_t handle, hiptensorOperationDescriptor_t* operation,
    hiptensorTensorDescriptor_t a, const int32_t* modesA, hiptensorOperator_t operatorA,
    hiptensorTensorDescriptor_t b, const int32_t* modesB, hiptensorOperator_t operatorB,
    hiptensorTensorDescriptor_t c, const int32_t* modesC, hiptensorOperator_t operatorC,
    hiptensorTensorDescriptor_t d, const int32_t* modesD, hiptensorComputeDescriptor_t compute) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    requireInitialized(static_cast<const void*>(operation), "the place for the descriptor");
    const hiptensorDataType_t type = checkTensor("D", d).type;
    const bool isBilinear = c != nullptr;
    const LabelledTensor tensorA = readOperand("A", a, modesA, operatorA, type);
    const LabelledTensor tensorB = readOperand("B", b, modesB, operatorB, type);
    const LabelledTensor tensorD = readOperand("D", d, modesD, HIPTENSOR_OP_IDENTITY, type);
    const LabelledTensor tensorC =
        isBilinear ? readOperand("C", c, modesC, operatorC, type) : tensorD;
    *operation = registry<hiptensorOperationDescriptor>().add({
        .problem = makeProblem(tensorA, tensorB, tensorC, tensorD),
        .isDouble = type == HIPTENSOR_R_64F,
        .isBilinear = isBilinear,
        .scalarType = scalarTypeOf(compute, type),
        .tag = 0,
    });
  });
}

hiptensorStatus_t hiptensorDestroyOperationDescriptor(hiptensorOperationDescriptor_t operation) {
  return runCall(__func__, [&] {
    registry<hiptensorOperationDescriptor>().destroy(operation, "the operation descriptor");
  });
}

hiptensorStatus_t hiptensorOperationDescriptorSetAttribute(
    hiptensorHandle_t handle, hiptensorOperationDescriptor_t operation,
    hiptensorOperationDescriptorAttribute_t attribute, const void* value, size_t size) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    hiptensorOperationDescriptor& descriptor = checkOperation(operation);
    requireSupported(attribute == HIPTENSOR_OPERATION_DESCRIPTOR_TAG, "only the tag can be set");
    descriptor.tag = readAttribute<std::uint32_t>(value, size);
  });
}

hiptensorStatus_t hiptensorOperationDescriptorGetAttribute(
    hiptensorHandle_t handle, hiptensorOperationDescriptor_t operation,
    hiptensorOperationDescriptorAttribute_t attribute, void* value, size_t size) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    const hiptensorOperationDescriptor& descriptor = checkOperation(operation);
    const std::uint64_t bytes =
        descriptor.problem.bytes(descriptor.isDouble, descriptor.isBilinear);
    switch (attribute) {
      case HIPTENSOR_OPERATION_DESCRIPTOR_TAG:
        writeAttribute(descriptor.tag, value, size);
        break;
      case HIPTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE:
        writeAttribute(descriptor.scalarType, value, size);
        break;
      case HIPTENSOR_OPERATION_DESCRIPTOR_FLOPS:
        writeAttribute(static_cast<float>(descriptor.problem.operations()), value, size);
        break;
      case HIPTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES:
        writeAttribute(static_cast<float>(bytes), value, size);
        break;
      default:
        throw Refusal(HIPTENSOR_STATUS_NOT_SUPPORTED, "a contraction has no such attribute");
    }
  });
}

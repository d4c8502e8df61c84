"""The keys that families of tasks add to each section, last first."""

from gradbook.params import (
    autoencoding,
    detection,
    encoders,
    generation,
    image_translation,
    language_model,
    segmentation,
    tagging,
    translation,
    unlabelled,
    verification,
    word_embedding,
)


class FamilyData(
    unlabelled.UnlabelledData,
    autoencoding.AutoencodingData,
    image_translation.ImageTranslationData,
    generation.GenerationData,
    word_embedding.WordEmbeddingData,
    language_model.LanguageModelData,
    translation.TranslationData,
    tagging.TaggingData,
    encoders.EncoderData,
    verification.VerificationData,
    segmentation.SegmentationData,
    detection.DetectionData,
):
    pass


class FamilyAugment(
    unlabelled.UnlabelledAugment,
    autoencoding.AutoencodingAugment,
    image_translation.ImageTranslationAugment,
    generation.GenerationAugment,
    word_embedding.WordEmbeddingAugment,
    language_model.LanguageModelAugment,
    translation.TranslationAugment,
    tagging.TaggingAugment,
    encoders.EncoderAugment,
    verification.VerificationAugment,
    segmentation.SegmentationAugment,
    detection.DetectionAugment,
):
    pass


class FamilyModel(
    unlabelled.UnlabelledModel,
    autoencoding.AutoencodingModel,
    image_translation.ImageTranslationModel,
    generation.GenerationModel,
    word_embedding.WordEmbeddingModel,
    language_model.LanguageModelModel,
    translation.TranslationModel,
    tagging.TaggingModel,
    encoders.EncoderModel,
    verification.VerificationModel,
    segmentation.SegmentationModel,
    detection.DetectionModel,
):
    pass


class FamilyTrain(
    unlabelled.UnlabelledTrain,
    autoencoding.AutoencodingTrain,
    image_translation.ImageTranslationTrain,
    generation.GenerationTrain,
    word_embedding.WordEmbeddingTrain,
    language_model.LanguageModelTrain,
    translation.TranslationTrain,
    tagging.TaggingTrain,
    encoders.EncoderTrain,
    verification.VerificationTrain,
    segmentation.SegmentationTrain,
    detection.DetectionTrain,
):
    pass
